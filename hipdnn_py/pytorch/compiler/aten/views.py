"""Views. They work on any strides, so a `view` may here take a copy that PyTorch's does not."""

import itertools
from collections.abc import Sequence

import attrs

from hipdnn_py.ir.index_maps import Slice, Span
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.writer import Value, Writer


@rule(
    *(aten.view.default, aten._unsafe_view.default, aten.alias.default, aten.detach.default),
    *(aten.unsqueeze.default, aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims),
    is_view=True,
)
def _reshape(w: Writer, x: Value, *_: object) -> Value:
    return w.reshaped(x, w.result.shape)


@rule(aten.expand.default, is_view=True)
def _expand(w: Writer, x: Value, *_: object, implicit: bool = False) -> Value:
    return expanded(w, x, w.result.shape)


def expanded(w: Writer, x: Value, shape: Sequence[int]) -> Value:
    padded = w.reshaped(x, (1,) * (len(shape) - x.rank) + x.shape)
    return attrs.evolve(padded, shape=tuple(shape))


@rule(aten.permute.default, is_view=True)
def permuted(w: Writer, x: Value, dims: Sequence[int]) -> Value:
    order = tuple(map(x.axis, dims))
    shape = tuple(x.shape[axis] for axis in order)
    if x.is_uniform or order == tuple(range(x.rank)):
        return attrs.evolve(x, shape=shape)
    return w.value_of(w.permuted(x.spec, order), shape)


@rule(aten.transpose.int, aten.t.default, is_view=True)
def _transpose(w: Writer, x: Value, first: int = 0, second: int = -1) -> Value:
    swapped = {x.axis(first): x.axis(second), x.axis(second): x.axis(first)}
    return permuted(w, x, [swapped.get(axis, axis) for axis in range(x.rank)])


def part_of(w: Writer, x: Value, axis: int, span: Span) -> Value:
    shape = (*x.shape[:axis], span.length, *x.shape[axis + 1 :])
    if x.is_uniform or x.spec.dims[axis] == 1 or shape == x.shape or not span.length:
        return attrs.evolve(x, shape=shape)
    spans = [Span(size) for size in x.spec.dims]
    spans[axis] = span if span.length > 1 else Span(1, span.first)
    return w.value_of(w.builder.view(x.spec, Slice(tuple(spans))), shape)


def first_of(start: int | None, size: int) -> int:
    """Where a slice that is not empty starts."""
    if start is None or start >= 0:
        return start or 0
    return size + start if size + start >= 0 else 0


@rule(aten.slice.Tensor, is_view=True)
def _slice(
    w: Writer,
    x: Value,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Value:
    axis = x.axis(dim)
    return part_of(
        w, x, axis, Span(w.result.shape[axis], first_of(start, x.shape[axis]), int(step))
    )


@rule(aten.select.int, is_view=True)
def _select(w: Writer, x: Value, dim: int, index: int) -> Value:
    axis = x.axis(dim)
    return w.reshaped(part_of(w, x, axis, Span(1, first_of(index, x.shape[axis]))), w.result.shape)


@rule(aten.split_with_sizes.default, aten.split.Tensor, is_view=True)
def _split(w: Writer, x: Value, sizes: object, dim: int = 0) -> list[Value]:
    axis = x.axis(dim)
    lengths = [w.result_at(number).shape[axis] for number in range(len(w.results))]
    starts = itertools.accumulate(lengths, initial=0)
    return [part_of(w, x, axis, Span(*span)) for span in zip(lengths, starts, strict=False)]


@rule(aten.unbind.int, is_view=True)
def _unbind(w: Writer, x: Value, dim: int = 0) -> list[Value]:
    return [_select(w, x, dim, index) for index in range(len(w.results))]
