"""Index maps: what a view does to the axes of its source."""

from typing import ClassVar, NamedTuple

import attrs

from hipdnn_py.ir import layout, sizes
from hipdnn_py.ir.sizes import Dim, Dims


class Layout(NamedTuple):
    dims: Dims
    strides: Dims
    offset: Dim = 0  # In elements.


@attrs.frozen
class Reshape:
    """Keeps the elements' row-major order."""

    dims: Dims

    def apply(self, source: Layout) -> Layout | None:
        """None if no strides can express it, so that it takes a copy."""
        if 0 in self.dims:
            strides = source.strides if source.dims == self.dims else layout.row_major(self.dims)
            return Layout(self.dims, tuple(strides), source.offset)
        # From the innermost on, each new axis takes its elements from one evenly spaced run.
        runs = iter(_evenly_spaced_runs(source))
        (left, stride), strides = next(runs), ()
        for size in reversed(self.dims):
            if left == 1 and size != 1:
                left, stride = next(runs)
            if left % size:
                return None
            strides = (stride, *strides)
            left, stride = left // size, stride * size
        return Layout(self.dims, strides, source.offset)

    def __str__(self) -> str:
        return "reshape"


def _evenly_spaced_runs(source: Layout) -> list[tuple[Dim, Dim]]:
    """The size and the stride of each axis, innermost first, with neighbours merged if they can."""
    runs = [(source.dims[-1], source.strides[-1])]
    for size, stride in reversed([*zip(source.dims[:-1], source.strides[:-1], strict=True)]):
        inner_size, inner_stride = runs[-1]
        if size == 1 or stride == inner_size * inner_stride:
            runs[-1] = inner_size * size, inner_stride
        else:
            runs.append((size, stride))
    return runs


@attrs.frozen
class Permute:
    """Axis i of the result is axis `order[i]` of the source."""

    order: tuple[int, ...]

    def apply(self, source: Layout) -> Layout:
        dims = tuple(source.dims[axis] for axis in self.order)
        return Layout(dims, tuple(source.strides[axis] for axis in self.order), source.offset)

    def __str__(self) -> str:
        return f"permute{list(self.order)}"


class Span(NamedTuple):
    """Evenly spaced indices on one axis."""

    length: Dim
    first: Dim = 0
    step: int = 1

    @classmethod
    def of(cls, part: slice, size: Dim) -> "Span":
        """What a slice with a positive step keeps of an axis. It decides nothing from the size."""

        def place(bound: Dim | None, default: Dim) -> Dim:
            if bound is None:
                return default
            return sizes.maximum(size + bound, 0) if bound < 0 else sizes.minimum(bound, size)

        first, step = place(part.start, 0), 1 if part.step is None else int(part.step)
        length = place(part.stop, size) - first
        if part.start is not None and part.stop is not None:
            length = sizes.maximum(length, 0)
        return cls(layout.cdiv(length, step), first, step)

    @property
    def last(self) -> Dim:
        return self.first + (self.length - 1) * self.step


@attrs.frozen
class Slice:
    """The indices that are kept of each axis."""

    spans: tuple[Span, ...]

    def apply(self, source: Layout) -> Layout:
        axes = list(zip(self.spans, source.strides, strict=True))
        return Layout(
            dims=tuple(span.length for span in self.spans),
            strides=tuple(span.step * stride for span, stride in axes),
            offset=source.offset + sum(span.first * stride for span, stride in axes),
        )

    def __str__(self) -> str:
        return f"slice[{', '.join(f'{s.first}:{s.last + 1}:{s.step}' for s in self.spans)}]"


@attrs.frozen
class Restride:
    """As `torch.as_strided`. Its result may overlap itself, so only the last pass makes one."""

    dims: Dims
    strides: Dims

    def apply(self, source: Layout) -> Layout:
        return Layout(self.dims, self.strides, source.offset)

    def __str__(self) -> str:
        return f"restride{list(self.strides)}"


IndexMap = Reshape | Permute | Slice | Restride


class Sampling(NamedTuple):
    """On one axis, result i is source `(i * step + offset) / spacing`, where there is such a one.

    Strides cannot say this, so it is no view. It covers padding, shifts and a pooling's taps.
    """

    offset: int = 0
    step: int = 1
    spacing: int = 1
    rounds_down: bool = False  # The results between two sources then repeat the first.

    @property
    def transposed(self) -> "Sampling":
        """The one that puts each result back where it came from."""
        assert not self.rounds_down
        return Sampling(offset=-self.offset, step=self.spacing, spacing=self.step)


@attrs.frozen
class Unshuffling:
    """On one axis, it reads preshuffled 4-bit elements in their plain order.

    Take each run of 32 elements as a matrix of 4 rows and 8 columns. Preshuffled, it is stored by
    columns. Each 32-bit word then holds the 8 elements that one thread gives to the tensor cores.
    """

    ROWS: ClassVar = 4
    COLUMNS: ClassVar = 8
    RUN: ClassVar = ROWS * COLUMNS


def dims_after(index_map: IndexMap, dims: Dims) -> Dims:
    if isinstance(index_map, Reshape):
        return index_map.dims
    return index_map.apply(Layout(dims, strides=(0,) * len(dims))).dims
