"""Reductions and softmax."""

import functools
import math
from collections.abc import Sequence

import torch

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir import promotion, sizes
from hipdnn_py.ir.index_maps import Reshape
from hipdnn_py.ir.primitives import Combine, Map, Reduce, View
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.softmax import LogSoftmaxNode, SoftmaxNode
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.writer import Value, Writer, leave_out

Axes = int | Sequence[int] | None  # None and an empty list stand for all of them.
_MOST_MAPS_SEEN = 12


def kept_dims(x: Value, axes: Axes) -> Dims:
    listed = [axes] if isinstance(axes, int) else axes or range(len(x.dims))
    reduced = {*map(x.axis, listed)}
    return tuple(1 if axis in reduced else size for axis, size in enumerate(x.dims))


def _count(x: Value, axes: Axes) -> int:
    return math.prod(x.dims) // math.prod(kept_dims(x, axes))


def _terms(w: Writer, x: Value, data_type: DataType) -> Traced:
    """Rounded to that type, and then widened for the arithmetic."""
    rounded = w.builder.cast(w.whole(x), data_type)
    return w.of(w.builder.cast(rounded, promotion.promote([data_type], is_exact=True)))


def _as_result(w: Writer, total: Traced, position: int = 0) -> Value:
    """It is rounded before the reduced axes go, so that the reduction's kernel does that."""
    result = w.result_at(position)
    return w.reshaped(w.value_of(w.builder.cast(total.value, result.data_type)), result.shape)


def _keeps_its_dims(w: Writer, spec: TensorSpec, depth: int = _MOST_MAPS_SEEN) -> bool:
    """Whether a reduction or a sample leads to it. Fusion moves other maps before their views."""
    maker = w.maker_of(spec)
    if not isinstance(maker, Map) or not depth:
        return isinstance(maker, Reduce)
    return not maker.is_plain or any(_keeps_its_dims(w, one, depth - 1) for one in maker.inputs)


def _reduce(
    combine: Combine, w: Writer, x: Value, dim: Axes = None, keepdim: bool = False, **_: object
) -> Value:
    dims = kept_dims(x, dim)
    match w.maker_of(x.spec):
        # A bias's gradient then joins the kernel that computes its terms, before they are a matrix.
        case View([base], index_map=Reshape()) if x.dims == x.spec.dims and len(base.dims) > 2:
            if dims == (1, base.dims[-1]) == (1, x.dims[-1]) and _keeps_its_dims(w, base):
                x, dims = w.value_of(base), (*[1] * (len(base.dims) - 1), dims[-1])
    return _as_result(w, w.reduce(_terms(w, x, w.result.data_type), combine, dims))


_COMBINES = {
    Combine.ADD: [aten.sum.default, aten.sum.dim_IntList],
    Combine.MUL: [aten.prod.default, aten.prod.dim_int],
    Combine.MAX: [aten.amax.default, aten.max.default],
    Combine.MIN: [aten.amin.default, aten.min.default],
}
for _combine, _ops in _COMBINES.items():
    rule(*_ops)(functools.partial(_reduce, _combine))


def _of_truths(
    combine: Combine, w: Writer, x: Value, dim: Axes = None, keepdim: bool = False
) -> Value:
    dims = x.dims if dim == [] else kept_dims(x, dim)
    return _as_result(w, w.reduce(_terms(w, x, DataType.BOOLEAN), combine, dims))


rule(aten.any.default, aten.any.dim, aten.any.dims)(functools.partial(_of_truths, Combine.MAX))
rule(aten.all.default, aten.all.dim, aten.all.dims)(functools.partial(_of_truths, Combine.MIN))


@rule(aten.mean.default, aten.mean.dim)
def _mean(
    w: Writer, x: Value, dim: Axes = None, keepdim: bool = False, dtype: torch.dtype | None = None
) -> Value:
    total = w.reduce(_terms(w, x, w.result.data_type), Combine.ADD, kept_dims(x, dim))
    return _as_result(w, total / sizes.ratio(_count(x, dim), 1))


def _deviation(w: Writer, terms: Traced, x: Value, dim: Axes, correction: float | None) -> Traced:
    count, correction = _count(x, dim), 1 if correction is None else correction
    if correction % 1 or count <= int(correction):
        leave_out("its correction is no whole number below the count of its terms")
    deviation = w.reduce(terms, Combine.DEVIATION, kept_dims(x, dim))
    if not correction:
        return deviation
    return deviation * w.sqrt(sizes.ratio(count, count - int(correction)))


def _spread(
    is_squared: bool,
    w: Writer,
    x: Value,
    dim: Axes = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> list[Value] | Value:
    terms = w.floats(x)
    mean = w.reduce(terms, Combine.MEAN, kept_dims(x, dim))
    spread = _deviation(w, terms, x, dim, correction)
    results = [spread * spread if is_squared else spread, mean][: len(w.results)]
    return [_as_result(w, result, position) for position, result in enumerate(results)]


rule(aten.var.correction, aten.var_mean.correction)(functools.partial(_spread, True))
rule(aten.std.correction, aten.std_mean.correction)(functools.partial(_spread, False))


def _extreme(combine: Combine, w: Writer, x: Value, axis: int) -> tuple[Traced, Traced]:
    """Its value and its first index. As in PyTorch, a NaN beats every number."""
    terms, dims = _terms(w, x, x.data_type), kept_dims(x, axis)
    best = w.reduce(terms, combine, dims)
    is_best = (terms == best) | (terms != terms) if x.data_type in FLOAT_TYPES else terms == best
    indices = w.where(is_best, w.index(x.axis(axis), x.dims), x.dims[axis])
    return best, w.reduce(indices, Combine.MIN, dims)


def _with_index(
    combine: Combine, w: Writer, x: Value, dim: int, keepdim: bool = False
) -> list[Value]:
    return [
        _as_result(w, one, position) for position, one in enumerate(_extreme(combine, w, x, dim))
    ]


def _index_of(
    combine: Combine, w: Writer, x: Value, dim: int | None = None, keepdim: bool = False
) -> Value:
    rows = w.reshaped(x, [math.prod(x.shape)]) if dim is None else x
    return _as_result(w, _extreme(combine, w, rows, dim or 0)[1])


rule(aten.max.dim)(functools.partial(_with_index, Combine.MAX))
rule(aten.min.dim)(functools.partial(_with_index, Combine.MIN))
rule(aten.argmax.default)(functools.partial(_index_of, Combine.MAX))
rule(aten.argmin.default)(functools.partial(_index_of, Combine.MIN))


def _softmax(
    node_class: type[SoftmaxNode], w: Writer, x: Value, dim: int, half_to_float: bool
) -> TensorSpec:
    logits = w.whole(x)
    y = w.builder.temporary(w.result.data_type, logits.dims, logits.strides)
    w.lower(node_class, x=logits, y=y, axis=dim)
    return y


rule(aten._softmax.default)(functools.partial(_softmax, SoftmaxNode))
rule(aten._log_softmax.default)(functools.partial(_softmax, LogSoftmaxNode))
