"""Ops that put tensors side by side: concatenation, padding, and writing into a slice."""

import itertools
from collections.abc import Sequence

import attrs

from hipdnn_py.ir.index_maps import Sampling, Slice, Span
from hipdnn_py.ir.primitives import Attend, Map, View
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.aten.views import expanded, first_of
from hipdnn_py.pytorch.compiler.writer import Value, Writer, as_number

_MOST_MAPS_MOVED = 4


def _placed(w: Writer, part: Value, axis: int, start: int, step: int = 1) -> Traced:
    """The part, where it lies in the result. What it gives at other indices means nothing."""
    spec = w.builder.cast(w.own(part), w.result.data_type)
    return w.of(_shifted(w, spec, axis, Sampling(-start, spacing=step), _MOST_MAPS_MOVED))


def _shifted(w: Writer, spec: TensorSpec, axis: int, sampling: Sampling, depth: int) -> TensorSpec:
    """A sample reads from memory. So the maps before it move after it, and need no kernel."""
    from_last = axis - len(w.result.dims)
    if len(spec.dims) < -from_last or spec.dims[from_last] == 1:
        return spec
    own_axis = len(spec.dims) + from_last
    dims = (*spec.dims[:own_axis], w.result.dims[axis], *spec.dims[own_axis + 1 :])
    match maker := w.maker_of(spec):
        case Map() if _follows_from_memory(w, spec, depth):
            inputs = tuple(_shifted(w, one, axis, sampling, depth - 1) for one in maker.inputs)
            result = w.builder.temporary(spec.data_type, dims, spec.strides)
            return w.builder.add(attrs.evolve(maker, inputs=inputs, outputs=(result,)))
        case View([base], index_map=Slice(spans)) if isinstance(w.maker_of(base), Map):
            kept, whole = spans[own_axis], [Span(size) for size in base.dims]
            whole[own_axis] = Span(kept.length, kept.first)
            if list(spans) == whole and _follows_from_memory(w, base, depth):
                offset = sampling.offset + kept.first * sampling.spacing
                return _shifted(w, base, axis, sampling._replace(offset=offset), depth)
    return w.builder.sample(spec, {own_axis: sampling}, dims)


def _follows_from_memory(w: Writer, spec: TensorSpec, depth: int) -> bool:
    """If it follows from a product or a reduction instead, their kernel stores it at no cost."""
    maker = w.maker_of(spec)
    if isinstance(maker, Map) and maker.is_plain and depth > 0:
        return all(_follows_from_memory(w, one, depth - 1) for one in maker.inputs)
    return maker is None or isinstance(maker, View | Attend)


@rule(aten.cat.default, takes_empty_tensors=True)
def _concatenate(w: Writer, tensors: Sequence[Value], dim: int = 0) -> Value | Traced:
    parts = [one for one in tensors if 0 not in one.shape]
    if len(parts) <= 1:
        return parts[0] if parts else tensors[0]
    return joined(w, parts, parts[0].axis(dim))


@rule(aten.stack.default)
def _stack(w: Writer, tensors: Sequence[Value], dim: int = 0) -> Value | Traced:
    """PyTorch's own way joins two axes, after which no later view could move the new one."""
    axis, shape = dim % len(w.result.shape), tensors[0].shape
    return _concatenate(
        w, [w.reshaped(one, (*shape[:axis], 1, *shape[axis:])) for one in tensors], axis
    )


def joined(w: Writer, parts: Sequence[Value], axis: int) -> Traced:
    """With the dims of the op's result."""
    index = w.index(axis, w.result.dims)
    starts = itertools.accumulate(part.shape[axis] for part in parts)
    whole = _placed(w, parts[0], axis, 0)
    for part, start in zip(parts[1:], starts, strict=False):
        whole = w.where(index >= start, _placed(w, part, axis, start), whole)
    return whole


def _written_into(w: Writer, base: Value, part: Value, axis: int, start: int, step: int) -> Traced:
    index = w.index(axis, w.result.dims)
    is_inside = (index >= start) & (index <= start + (part.shape[axis] - 1) * step)
    if step > 1:
        is_inside &= w.fmod(index - start, step) == 0
    return w.where(is_inside, _placed(w, part, axis, start, step), w.typed(base, base.data_type))


@rule(aten.slice_scatter.default)
def _slice_scatter(
    w: Writer,
    base: Value,
    part: Value,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Value | Traced:
    if part.shape == base.shape:
        return part
    axis = base.axis(dim)
    return _written_into(w, base, part, axis, first_of(start, base.shape[axis]), int(step))


@rule(aten.select_scatter.default)
def _select_scatter(w: Writer, base: Value, part: Value, dim: int, index: int) -> Value | Traced:
    axis = base.axis(dim)
    part = w.reshaped(part, (*base.shape[:axis], 1, *base.shape[axis + 1 :]))
    return _slice_scatter(w, base, part, axis, index)


@rule(aten.constant_pad_nd.default)
def _pad(w: Writer, x: Value, padding: Sequence[int], value: float = 0) -> TensorSpec:
    """`padding` has a pair for each of the last axes, from the very last."""
    samplings = {
        x.rank - 1 - number: Sampling(-before) for number, before in enumerate(padding[::2])
    }
    return w.builder.sample(w.whole(x), samplings, w.result.dims, as_number(value, x.data_type))


@rule(aten.repeat.default)
def _repeat(w: Writer, x: Value, repeats: Sequence[int]) -> Value:
    shape = (1,) * (len(repeats) - x.rank) + x.shape
    apart = w.reshaped(x, [n for size in shape for n in (1, size)])
    tiled = expanded(w, apart, [n for pair in zip(repeats, shape, strict=True) for n in pair])
    return w.reshaped(tiled, w.result.shape)
