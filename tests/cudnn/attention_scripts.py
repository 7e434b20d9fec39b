"""Seeded random attention in cuDNN's API. See `scripts.py`."""

import itertools
import math

import torch

from tests.cudnn.scripts import FP8, Script, convolution, matmul
from tests.support.memory import DEVICE

CAP = 3.0


def script_for(cudnn, seed, **settings):
    script = Script(cudnn, seed, **settings)
    kinds = ("forward", "forward", "backward", "backward", "paged", "fp8", matmul, convolution)
    kind = kinds[seed % len(kinds)]
    kind(script) if callable(kind) else Attention(script, kind)
    return script


class SoftCap:
    """As cuDNN's users write it: the backward callback reads a tensor of the forward one."""

    def __init__(self, cap):
        self.cap = cap

    def forward(self, graph, scores):
        self.scaled = graph.div(scores, self.cap)
        return graph.mul(graph.tanh(self.scaled), self.cap)

    def backward(self, graph, gradient):
        return graph.div(graph.tanh_backward(graph.mul(gradient, self.cap), self.scaled), self.cap)


class Attention:
    def __init__(self, script, kind):
        self.script, self.kind, draw = script, kind, script.draw
        self.batch, self.heads = draw.randint(1, 3), draw.choice((2, 3, 4))
        self.rows = {"q": draw.choice((1, 17, 64, 100)), "kv": draw.choice((24, 64, 130))}
        if kind == "backward" or script.chance(0.8):
            self.rows["q"] = max(min(self.rows.values()), 2)
        self.lengths = {side: [rows] * self.batch for side, rows in self.rows.items()}
        self.order = draw.choice(((0, 1, 2, 3), (0, 2, 1, 3), (2, 0, 1, 3)))
        self.is_ragged, self.options, self.factors = False, {}, dict.fromkeys("qkvo", 1.0)
        self.bias = self.sink = self.keep = self.cap = None
        self.scale, self.left, self.right, self.is_bottom_right = 1.0, None, None, False

        dim = draw.choice((64, 128) if kind == "fp8" else (16, 40, 64, 128))
        groups = [draw.choice([n for n in (1, 2, 3, 4) if self.heads % n == 0])] * 2
        heads = [self.heads, *(groups if script.chance(0.8) else (1, self.heads))]
        sides = ("q", "kv", "kv")
        dims = [(self.batch, h, self.rows[side], dim) for h, side in zip(heads, sides, strict=True)]
        self.q, self.k, self.v = (script.normal(*one) for one in dims)
        self.q *= dim**-0.5
        self.do = script.normal(*dims[0])
        self._choose_lengths()
        self._choose_scale()
        self._choose_masks()
        self._choose_extras()
        getattr(self, f"_declare_{kind}")()

    def _choose_lengths(self):
        script = self.script
        if self.kind == "paged" or script.chance(0.4):
            for side, rows in self.rows.items():
                self.lengths[side] = [script.draw.randint(1, rows) for _ in range(self.batch)]
                self.options[f"seq_len_{side}"] = script.column(self.lengths[side])
            self.options["use_padding_mask"] = True
            self.is_ragged = self.kind != "fp8" and script.chance(0.5)

    def _choose_scale(self):
        if self.script.chance(0.8):
            self.scale = self.script.draw.choice((0.5, 1.25))
            is_tensor = self.script.chance(0.2)
            self.options["attn_scale"] = (
                self.script.host_scalar(self.scale) if is_tensor else self.scale
            )

    def _choose_masks(self):
        script, options = self.script, self.options
        match script.draw.choice(("none", "none", "causal", "causal", "bottom right", "band")):
            case "causal":
                options["use_causal_mask"], self.right = True, 0
            case "bottom right" if self.kind != "fp8":
                options["use_causal_mask_bottom_right"] = self.is_bottom_right = True
                self.right = 0
            case "band" if self.kind != "fp8":
                self.left, self.right = script.draw.randint(1, 40), script.draw.choice((0, 5))
                self.is_bottom_right = script.chance(0.5)
                corner = "BOTTOM_RIGHT" if self.is_bottom_right else "TOP_LEFT"
                options["diagonal_alignment"] = getattr(script.cudnn.diagonal_alignment, corner)
                options["diagonal_band_left_bound"] = self.left
                options["diagonal_band_right_bound"] = self.right
        if self.kind != "fp8" and "use_causal_mask" in options and script.chance(0.3):
            options["use_alibi_mask"] = True

    def _choose_extras(self):
        script, options = self.script, self.options
        if self.kind == "fp8":
            return
        scores = (self.batch, self.heads, *self.rows.values())
        is_plain = not (self.is_bottom_right or self.is_ragged)
        if is_plain and script.chance(0.3):
            self.bias = script.normal(
                *script.draw.choice((scores[:2], (1, self.heads))), *scores[2:]
            )
            options["bias"] = script.input(self.bias)
        if self.rows["q"] > 1 and script.chance(0.15):
            self.sink = script.normal(1, self.heads, 1, 1, dtype=torch.float32)
            options["sink_token"] = script.input(self.sink)
        if self.right is None and "seq_len_q" not in options and script.chance(0.4):
            self.cap = SoftCap(script.host_scalar(CAP))
            options["score_mod"] = self.cap.forward
        if is_plain and self.kind != "paged" and script.chance(0.25):
            self.keep = (script.normal(*scores) > -0.5).to(script.dtype)
            scales = (4 / 3, 3 / 4)[: 1 + (self.kind == "backward")]
            options["dropout"] = (
                script.input(self.keep),
                *(script.column([s], torch.float32) for s in scales),
            )
            if self.kind == "forward" and script.chance(0.5):
                options["dropout"] = (0.25, *(script.column([n], torch.int64) for n in (7, 9)))
                self.keep, script.is_repeatable = self.keep.float(), False
                options["rng_dump"] = script.input(self.keep)

    # Buffers

    def _stored(self, values, side, tensor=None):
        """Declares a tensor of queries or keys. Also returns a function that reads it back."""
        script, lengths = self.script, self.lengths[side]
        batch, heads, rows, dim = values.shape
        is_real = torch.arange(rows) < torch.tensor(lengths)[:, None]
        order = (0, 2, 1, 3) if self.is_ragged else (0, 1, 2, 3) if dim == 1 else self.order
        padded = torch.empty_permuted(values.shape, order, dtype=values.dtype, device=DEVICE)
        tensor = tensor or script.graph.tensor(values.shape, padded.stride())
        tensor.set_dim(values.shape).set_stride(padded.stride()).set_data_type(values.dtype)
        if self.is_ragged:
            starts = [heads * dim * n for n in itertools.accumulate(lengths, initial=0)]
            tensor.set_ragged_offset(script.column(starts, torch.int64))
        buffer = values.transpose(1, 2)[is_real] if self.is_ragged else padded.copy_(values)
        script.pack[tensor] = buffer

        def read():
            result = torch.zeros(batch, rows, heads, dim, dtype=torch.float64, device=DEVICE)
            result[is_real] = (
                buffer.double() if self.is_ragged else buffer.double().transpose(1, 2)[is_real]
            )
            return result.transpose(1, 2)

        return tensor, read

    def _inputs(self, **sides):
        return [self._stored(getattr(self, name), side)[0] for name, side in sides.items()]

    def _output(self, name, tensor, like, side):
        empty = torch.full_like(like, torch.nan)
        _, self.script.results[name] = self._stored(empty, side, tensor.set_output(True))

    def _paged(self, values, port):
        script, size = self.script, self.script.draw.choice((16, 32))
        batch, heads, rows, dim = values.shape
        count = math.ceil(rows / size)
        whole = torch.nn.functional.pad(values, (0, 0, 0, count * size - rows))
        pages = whole.unflatten(2, (count, size)).transpose(1, 2).reshape(-1, heads, size, dim)
        self.page_sizes.add(size)
        script.may_trip_nvidia |= len(self.page_sizes) > 1
        table = torch.randperm(len(pages), generator=script.generator).to(DEVICE)
        cache = torch.empty_like(pages).index_copy_(0, table, pages)
        table = table.int().view(batch, 1, count, 1)
        declared = self.options[f"paged_attention_{port}_table"] = script.input(table)
        if script.chance(0.3):
            used = [math.ceil(length / size) for length in self.lengths["kv"]]
            script.pack[declared] = torch.cat([table[b, 0, :n, 0] for b, n in enumerate(used)])
            declared.set_ragged_offset(
                script.column([*itertools.accumulate(used, initial=0)], torch.int64)
            )
        return script.input(cache)

    # Graphs

    def _declare_forward(self, *operands):
        script, column = self.script, self.q[..., :1].float()
        operands = operands or self._inputs(q="q", k="kv", v="kv")
        has_stats = script.chance(0.5)
        o, stats = script.graph.sdpa(*operands, generate_stats=has_stats, **self.options)
        self._output("o", o, self.do, "q")
        if has_stats:
            self._output("stats", stats, column, "q")
            script.may_trip_nvidia |= self.is_ragged and self.rows["q"] == 1
        script.expected = lambda: {n: v for n, v in self._oracle().items() if n in script.results}

    def _declare_paged(self):
        self.options["paged_attention_max_seq_len_kv"], self.page_sizes = self.rows["kv"], set()
        self._declare_forward(
            *self._inputs(q="q"), self._paged(self.k, "k"), self._paged(self.v, "v")
        )

    def _declare_fp8(self):
        script = self.script
        self.factors = {"q": 1 / 16, "k": 0.5, "v": 0.25, "o": 8.0}
        self.q, self.k, self.v = ((getattr(self, n) / self.factors[n]).to(FP8) for n in "qkv")
        factors = [*(self.factors[n] for n in "qkv"), 1 / 256, 256.0, self.factors["o"]]
        scalars = [script.column([factor], torch.float32) for factor in factors]
        operands = self._inputs(q="q", k="kv", v="kv")
        o, _, *amaxes = script.graph.sdpa_fp8(
            *operands, *scalars, generate_stats=False, **self.options
        )
        self._output("o", o, self.do.to(FP8), "q")
        for amax in amaxes:
            amax.set_output(True).set_dim([1] * 4).set_stride([1] * 4).set_data_type(torch.float32)
            script.pack[amax] = torch.zeros(1, device=DEVICE)
        script.tolerance = 6e-2
        script.expected = lambda: {"o": self._oracle()["o"]}

    def _declare_backward(self):
        script, expected = self.script, self._oracle()
        self.o, self.stats = expected.pop("o").to(script.dtype), expected.pop("stats").float()
        operands = self._inputs(q="q", k="kv", v="kv", o="q", do="q", stats="q")
        if self.sink is not None:  # Its terms cancel, so the rounding of the given O shows.
            delta = (self.o.double() * self.do).sum(-1, keepdim=True)
            expected["dsink"] = -((self.sink - self.stats).exp() * delta).sum((0, 2), keepdim=True)
        script.may_trip_nvidia = (
            self.keep is not None
            or (self.cap is not None and self.bias is not None)
            or (self.sink is not None and self.is_ragged and self.is_bottom_right)
        )
        if self.cap:
            self.options["score_mod_bprop"] = self.cap.backward
        for keyword, name in (("dBias", "bias"), ("dSink_token", "sink")):
            if getattr(self, name) is not None:
                buffer = torch.zeros_like(getattr(self, name))
                self.options[keyword], script.results[f"d{name}"] = (
                    script.input(buffer),
                    buffer.double,
                )
        if self.is_ragged and script.chance(0.5):
            self.options |= {
                f"max_total_seq_len_{s}": 64 * math.ceil(sum(n) / 64)
                for s, n in self.lengths.items()
            }
        self.options["use_deterministic_algorithm"] = script.chance(0.2)
        gradients = script.graph.sdpa_backward(*operands, **self.options)
        for name, tensor, side in zip("qkv", gradients, ("q", "kv", "kv"), strict=True):
            self._output(f"d{name}", tensor, getattr(self, name), side)
        script.expected = lambda: expected

    def _oracle(self):
        names = [
            name for name in ("q", "k", "v", "bias", "sink") if getattr(self, name) is not None
        ]
        leaves = {name: getattr(self, name).double().requires_grad_() for name in names}
        q, k, v = (
            (leaves[n] * self.factors[n]).repeat_interleave(self.heads // leaves[n].shape[1], 1)
            for n in "qkv"
        )
        scores = q @ k.mT * self.scale
        scores = (CAP * (scores / CAP).tanh() if self.cap else scores) + leaves.get("bias", 0)
        i, j = (torch.arange(rows, device=DEVICE) for rows in self.rows.values())
        i = i[:, None]
        queries, keys = (
            torch.tensor(n, device=DEVICE).view(-1, 1, 1, 1) for n in self.lengths.values()
        )
        if "use_alibi_mask" in self.options:
            n = 2 ** int(math.log2(self.heads))
            powers = [
                8 * (h + 1) / n if h < n else 4 * (2 * (h - n) + 1) / n for h in range(self.heads)
            ]
            scores = scores + 0.5 ** torch.tensor(powers, device=DEVICE).view(-1, 1, 1) * (j - i)
        diagonal, is_seen = i + (keys - queries) * self.is_bottom_right, j < keys
        is_seen = is_seen if self.right is None else is_seen & (j <= diagonal + self.right)
        is_seen = is_seen if self.left is None else is_seen & (j > diagonal - self.left)
        terms = scores.exp() * is_seen
        total = terms.sum(-1, keepdim=True) + (leaves["sink"].exp() if "sink" in leaves else 0)
        weights = terms / total.masked_fill(total == 0, 1)
        weights = weights if self.keep is None else weights * self.keep * 4 / 3
        o = weights @ v * (i < queries) * self.factors["o"]
        gradients = torch.autograd.grad(o, [*leaves.values()], self.do.double())
        results = {"o": o.detach(), "stats": total.detach().log().masked_fill(i >= queries, 0)}
        return results | {f"d{name}": one for name, one in zip(names, gradients, strict=True)}
