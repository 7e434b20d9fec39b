"""An attention problem: its random tensors, its options for the graph, and its right results."""

import functools

import attrs
import torch

import hipdnn_py as hipdnn
from tests.support import attention_oracle
from tests.support.memory import DEVICE, Sequences, integers, laid_out, randn
from tests.support.score_mods import SCORE_MODS

ROW_RESULTS = ("stats", "max", "sum_exp")


@attrs.frozen
class RandomDropout:
    probability: float
    seed: int = 1
    offset: int = 2
    on_device: bool = False

    @property
    def option(self):
        state = (self.seed, self.offset)
        if self.on_device:
            state = (integers([value], torch.int64) for value in state)
        return (self.probability, *state)

    def mask(self, dims):
        """As the reference backend dumps it."""
        graph = hipdnn.Graph(io_data_type=torch.float32)
        q, k = (torch.zeros(*dims[:2], rows, 1, device=DEVICE) for rows in dims[2:])
        pack = {graph.tensor_like(buffer): buffer for buffer in (q, k, k)}
        dump = hipdnn.Tensor()
        graph.sdpa(*pack, dropout=(self.probability, self.seed, self.offset), rng_dump=dump)
        graph.build(backend="reference")
        return graph.execute(pack)[dump]


@attrs.frozen
class Case:
    """A tensor that goes with the scores is given by its axes, such as "1hss": a 1 broadcasts.

    A bias's query axis may also be "t", for the packed tokens.
    """

    queries: int = 130
    keys: int = 130
    batch: int = 1
    heads: tuple[int, int, int] = (2, 2, 2)  # Of Q, K and V.
    head_dims: tuple[int, int] = (64, 64)  # Of Q and V.
    dtype: torch.dtype = torch.bfloat16
    layout: str = "bhsd"
    output_layout: str | None = None  # Of O and dO, if it differs.
    left: int | None = None
    right: int | None = None
    bottom_right: bool = False
    scale: float | None = None
    sequences: tuple[Sequences, Sequences] | None = None
    bias: str | None = None
    bias_dtype: torch.dtype | None = None
    dbias: bool = False
    attn_mask: str | None = None
    block_mask: str | None = None
    alibi: str | None = None  # "standard", "h" or "bh".
    dropout: RandomDropout | str | None = None  # A string gives the axes of a mask.
    sink: bool = False
    max_and_sum: bool = False
    dstats: bool = False
    score_mod: str | None = None
    deterministic: bool = False

    def with_sequences(self, queries, keys):
        sizes = {"queries": queries.longest, "keys": keys.longest, "batch": len(keys.lengths)}
        return attrs.evolve(self, sequences=(queries, keys), **sizes)

    def random_inputs(self):
        """Q, K, V and dO."""
        (q_heads, k_heads, v_heads), (qk_dim, v_dim) = self.heads, self.head_dims
        shapes = [
            (q_heads, self.queries, qk_dim),
            (k_heads, self.keys, qk_dim),
            (v_heads, self.keys, v_dim),
            (q_heads, self.queries, v_dim),
        ]
        layouts = [self.layout] * 3 + [self.output_layout or self.layout]
        return [
            laid_out(randn(self.batch, *shape, dtype=self.dtype), layout)
            for shape, layout in zip(shapes, layouts, strict=True)
        ]

    def random_extras(self):
        """The options' tensors, by the names of their ports."""
        extras, heads = {}, self.heads[0]
        if self.bias:
            bias = randn(*self._dims(self.bias), dtype=self.bias_dtype or self.dtype)
            extras["bias"] = laid_out(bias, self.layout)
        if self.attn_mask:
            extras["attn_mask"] = randn(*self._dims(self.attn_mask)) > -0.5
        if self.block_mask:
            dims = (
                *self._dims(self.block_mask)[:2],
                -(-self.queries // 128),
                -(-self.keys // 1024),
            )
            extras["block_mask"] = torch.randint(256, dims, dtype=torch.uint8).to(DEVICE)
        if self.alibi in ("h", "bh"):
            dims = (self.batch, heads)[-len(self.alibi) :]
            extras["alibi_slopes"] = randn(*dims, dtype=torch.float32).abs() / 8
        if isinstance(self.dropout, str):
            extras["dropout_mask"] = (randn(*self._dims(self.dropout)) > -1).to(self.dtype)
        if self.sink:
            extras["sink_token"] = 2 + randn(1, heads, 1, 1, dtype=torch.float32)
        if self.dstats:
            extras["dstats"] = randn(self.batch, heads, self.queries, 1, dtype=torch.float32)
        return extras

    @property
    def has_packed_bias(self):
        return "t" in (self.bias or "")

    @property
    def options(self):
        """Those of both passes, beside `random_extras`."""
        alignment = "BOTTOM_RIGHT" if self.bottom_right else "TOP_LEFT"
        options = {
            "window": (self.left, self.right),
            "diagonal_alignment": hipdnn.DiagonalAlignment[alignment],
            "attn_scale": self.scale,
            "alibi_mask": self.alibi == "standard",
        }
        for side, sequences in zip(("q", "kv"), self.sequences or (), strict=False):
            options |= sequences.options(side)
        if isinstance(self.dropout, RandomDropout):
            options["dropout"] = self.dropout.option
        elif self.dropout:
            options["dropout_scale"] = 1.25
        if self.score_mod:
            options["score_mod"] = SCORE_MODS[self.score_mod].on_graph
        return options

    def exact(self, inputs, extras):
        options = self._oracle_options(*inputs[:2], extras)
        return attention_oracle.attention(*inputs, **options, dtype=torch.float64)

    def assert_right(self, results, inputs, extras=None):
        run = functools.partial(
            attention_oracle.attention, *inputs, **self._oracle_options(*inputs[:2], extras or {})
        )
        exact, plain, single = run(dtype=torch.float64), run(), run(dtype=torch.float32)
        absent = ~self._exists(0, inputs[0])[:, None, :, None].to(DEVICE)
        for name, found in results.items():
            # Row results are float32 whatever the inputs are, so they are held to its accuracy.
            pair = [(single if name in ROW_RESULTS else plain)[name], exact[name]]
            if name in ROW_RESULTS:  # A sink gives no weight to a row that is not there.
                pair = [t.masked_fill(absent, padding_of(name)) for t in pair]
            if name == "dsink_token":  # Backward is given the rounded O, and this sum shows it.
                delta = ((results["o"] - exact["o"]) * inputs[3]).sum(-1, keepdim=True)
                weights = (extras["sink_token"] - exact["stats"]).exp()
                pair = [t - (weights * delta).sum((0, 2), keepdim=True) for t in pair]
            attention_oracle.assert_as_good_as_plain(name, found, *pair)

    def _dims(self, axes):
        axes = "b" + axes[1:] if "t" in axes else axes
        sizes = (self.batch, self.heads[0], self.queries, self.keys)
        return [1 if axis == "1" else size for axis, size in zip(axes, sizes, strict=True)]

    def _exists(self, side, tensor):
        rows = tensor.shape[2]
        lengths = self.sequences[side].lengths if self.sequences else [rows]
        return torch.arange(rows) < torch.tensor(lengths)[:, None]

    def _oracle_options(self, q, k, extras):
        batch, heads, queries, head_dim = q.shape
        keys, has_band = k.shape[2], (self.left, self.right) != (None, None)
        has_query, has_key = self._exists(0, q), self._exists(1, k)
        past = attention_oracle.past_diagonal(
            queries, keys, has_query.sum(1), has_key.sum(1), self.bottom_right or not has_band
        ).to(q.device)
        visible = (has_query[:, None, :, None] & has_key[:, None, None]).to(q.device)
        if self.left is not None:
            visible = visible & (past >= -self.left)
        if self.right is not None:
            visible = visible & (past <= self.right)
        if "attn_mask" in extras:
            visible = visible & extras["attn_mask"]
        if "block_mask" in extras:
            bits = extras["block_mask"][..., None] >> torch.arange(8, device=DEVICE) & 1
            blocks = bits.flatten(3).repeat_interleave(128, 2).repeat_interleave(128, 3)
            visible = visible & blocks[:, :, :queries, :keys].bool()
        options = {
            "scale": head_dim**-0.5 if self.scale is None else self.scale,
            "visible": visible,
            "bias": extras.get("bias"),
            "sink": extras.get("sink_token"),
        }
        if self.alibi:
            slopes = extras.get("alibi_slopes", attention_oracle.standard_slopes(heads).to(DEVICE))
            options["fixed_bias"] = -slopes.double()[..., None, None] * past.abs()
        if isinstance(self.dropout, RandomDropout):
            mask = self.dropout.mask((batch, heads, queries, keys)).double()
            options["dropout_factor"] = mask / (1 - self.dropout.probability)
        elif self.dropout:
            options["dropout_factor"] = 1.25 * extras["dropout_mask"]
        if self.dstats:
            options["dstats"] = extras["dstats"] * has_query[:, None, :, None].to(DEVICE)
        if self.score_mod:
            options["modify"] = SCORE_MODS[self.score_mod].in_torch
        return options


def padding_of(result):
    """What a result holds in rows that belong to no sequence."""
    return -torch.inf if result in ("stats", "max") else 0.0


EVERY_OPTION = Case(
    heads=(2, 1, 2), left=100, right=30, bottom_right=True, bias="1hss", dbias=True,
    attn_mask="11ss", block_mask="1hss", alibi="h", dropout=RandomDropout(0.2), sink=True,
    max_and_sum=True, dstats=True, score_mod="soft cap",
)  # fmt: skip
