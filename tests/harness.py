"""Runs attention graphs on one tier of kernels, over memory filled with NaN."""

from unittest import mock

import attrs
import torch

import hipdnn_py as hipdnn
import oracle
from hipdnn_py.dispatch.registry import registry_of

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def randn(*dims, dtype=torch.bfloat16):
    return torch.randn(*dims).to(DEVICE, dtype)


def laid_out(values, layout):
    """A copy of a [B, H, S, D] tensor. "padded" is a slice of a larger buffer full of NaN."""
    if layout == "padded":
        batch, heads, length, head_dim = values.shape
        wider = values.new_full((batch, heads + 1, length + 3, head_dim // 8 * 8 + 16), torch.nan)
        return wider[:, 1:, 1:-2, 8 : 8 + head_dim].copy_(values)
    order = ["bhsd".index(axis) for axis in layout]
    copy = torch.empty_permuted(values.shape, order, dtype=values.dtype, device=values.device)
    return copy.copy_(values)


@attrs.frozen
class Case:
    queries: int = 130
    keys: int = 130
    batch: int = 1
    heads: tuple[int, int, int] = (2, 2, 2)  # Of Q, K and V.
    head_dims: tuple[int, int] = (64, 64)  # Of Q and V.
    dtype: torch.dtype = torch.bfloat16
    layout: str = "bhsd"
    left: int | None = None
    right: int | None = None
    bottom_right: bool = False
    scale: float | None = None

    def random_inputs(self):
        """Q, K, V and dO."""
        (q_heads, k_heads, v_heads), (qk_dim, v_dim) = self.heads, self.head_dims
        shapes = [
            (q_heads, self.queries, qk_dim),
            (k_heads, self.keys, qk_dim),
            (v_heads, self.keys, v_dim),
            (q_heads, self.queries, v_dim),
        ]
        return [laid_out(randn(self.batch, *s, dtype=self.dtype), self.layout) for s in shapes]

    @property
    def options(self):
        alignment = "BOTTOM_RIGHT" if self.bottom_right else "TOP_LEFT"
        return {
            "window": (self.left, self.right),
            "diagonal_alignment": hipdnn.DiagonalAlignment[alignment],
            "attn_scale": self.scale,
        }

    def assert_right(self, results, inputs):
        q, k = inputs[:2]
        scale = q.shape[3] ** -0.5 if self.scale is None else self.scale
        band = (self.left, self.right, self.bottom_right)
        visible = oracle.visible_keys(q.shape[2], k.shape[2], *band)
        exact = oracle.attention(*inputs, scale, visible, torch.float64)
        plain = oracle.attention(*inputs, scale, visible)
        # Stats are float32 whatever the inputs are, so they are held to its accuracy.
        plain["stats"] = oracle.attention(*inputs, scale, visible, torch.float32)["stats"]
        for name, found in results.items():
            oracle.assert_as_good_as_plain(name, found, plain[name], exact[name])


@attrs.frozen
class Tier:
    name: str

    def build(self, graph):
        """The "hopper" tier is the default build, which may also choose portable kernels."""
        if self.name != "portable":
            graph.build(DEVICE, "reference" if self.name == "reference" else "triton")
            return
        registry = registry_of("triton")
        portable = [engine for engine in registry._engines if engine.name.startswith("portable")]
        with mock.patch.object(registry, "_engines", portable):
            graph.build(DEVICE, "triton")

    def run(self, op, inputs, outputs, layout, options):
        """`outputs` are tensors with the results' dims and types."""
        graph = hipdnn.Graph()
        pack = {graph.tensor_like(buffer): buffer for buffer in inputs}
        buffers = [laid_out(torch.full_like(like, torch.nan), layout) for like in outputs]
        for tensor, buffer in zip(getattr(graph, op)(*pack, **options), buffers, strict=True):
            tensor.set_output(True).set_data_type(buffer.dtype).set_stride(buffer.stride())
            pack[tensor] = buffer
        self.build(graph)
        if self.name == "hopper" and all(map(_suits_hopper, inputs[:3] + inputs[4:5])):
            assert "runs on hopper" in graph.explain()
        size = graph.get_workspace_size()
        graph.execute(pack, torch.full((size,), 255, dtype=torch.uint8, device=DEVICE))
        if layout == "padded":
            assert_all_written(buffers)
        return buffers

    def attend(self, inputs, layout="bhsd", **options):
        """Both passes. Returns O, stats, dQ, dK and dV by name."""
        q, k, v, do = inputs
        like = [do, q.new_empty(*q.shape[:3], 1, dtype=torch.float32)]
        o, stats = self.run("sdpa", [q, k, v], like, layout, {**options, "generate_stats": True})
        dq, dk, dv = self.run("sdpa_backward", [q, k, v, o, do, stats], [q, k, v], layout, options)
        return {"o": o, "stats": stats, "dq": dq, "dk": dk, "dv": dv}

    def check(self, case, inputs=None):
        inputs = inputs or case.random_inputs()
        results = self.attend(inputs, case.layout, **case.options)
        case.assert_right(results, inputs)
        return results


def assert_all_written(padded_buffers):
    for buffer in padded_buffers:
        assert (~buffer._base.isnan()).sum() == buffer.numel(), "NaN, or a stray write"


def _suits_hopper(operand):
    is_aligned = all(stride % 8 == 0 for stride in operand.stride()[:3])
    is_dense = operand.stride(3) == 1 and operand.shape[3] in range(8, 129)
    return operand.itemsize == 2 and is_aligned and is_dense
