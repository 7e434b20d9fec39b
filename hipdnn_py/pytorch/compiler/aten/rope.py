"""RoPE as models spell it, which fusion can move into the epilogue of the projection before it."""

import torch

from hipdnn_py.ir.index_maps import Span
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.rope import Rotation
from hipdnn_py.pytorch.compiler.aten.joining import joined
from hipdnn_py.pytorch.compiler.aten.table import rule
from hipdnn_py.pytorch.compiler.aten.views import expanded, part_of
from hipdnn_py.pytorch.compiler.writer import Value, Writer


def rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    """`rewrites.py` puts a call of this in place of these ops."""
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


@rule(rope)
def _rope(w: Writer, x: Value, cos: Value, sin: Value) -> TensorSpec:
    last, half = x.rank - 1, x.shape[-1] // 2
    x = w.value_of(w.whole(x))
    first, second = (part_of(w, x, last, Span(half, start)) for start in (0, half))
    turned = joined(w, [w.value_of(-w.of(second.spec)), first], last)
    tables = [w.whole(expanded(w, table, x.shape), [last]) for table in (cos, sin)]
    y = w.of(x.spec) * w.of(tables[0]) + turned * w.of(tables[1])
    rotation = Rotation(offset=0, pairs=int(half), is_interleaved=False)
    return w.builder.with_own_gradient(y.value, [x.spec, *tables], rotation)
