"""A pooling's window, and its arithmetic in both directions.

A *tap* is one position in the window. Each tap is a sampled copy of the input, so a pooling is a
chain of pointwise ops, and fuses like one. Its gradient puts each tap back where it came from.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Sampling
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec

MOST_TAPS = 255  # A tap's number then fits a byte, with one value left for no tap.
_MOST_TAPS_AT_ONCE = 32  # An average with more sums one axis at a time.


class PoolAxis(NamedTuple):
    axis: int
    input_size: int
    output_size: int
    window: int
    stride: int
    dilation: int
    pre_padding: int
    post_padding: int

    @property
    def taps(self) -> list[Sampling]:
        offsets = (tap * self.dilation - self.pre_padding for tap in range(self.window))
        return [Sampling(offset, step=self.stride) for offset in offsets]

    @property
    def covering(self) -> list[Sampling]:
        """From a pixel to each window that may hold it. A stride makes them fewer than the taps."""
        count = cdiv((self.window - 1) * self.dilation + 1, self.stride)
        if count >= self.window:
            return [tap.transposed for tap in self.taps]
        offsets = (self.pre_padding - earlier * self.stride for earlier in range(count))
        return [Sampling(offset, spacing=self.stride, rounds_down=True) for offset in offsets]

    @property
    def is_global(self) -> bool:
        """Whether its one window covers the whole axis."""
        return self.output_size == 1 and self.window - self.pre_padding >= self.input_size


@attrs.frozen
class PoolWindow:
    axes: tuple[PoolAxis, ...]

    def output_dims(self, dims: Dims) -> Dims:
        sizes = {one.axis: one.output_size for one in self.axes}
        return tuple(sizes.get(axis, size) for axis, size in enumerate(dims))

    def input_dims(self, dims: Dims) -> Dims:
        sizes = {one.axis: one.input_size for one in self.axes}
        return tuple(sizes.get(axis, size) for axis, size in enumerate(dims))

    def _taps(self, m: Tracer, x: TensorSpec, fill: float) -> Iterator[Traced]:
        """In row-major order."""
        for taps in itertools.product(*(one.taps for one in self.axes)):
            samplings = {one.axis: tap for one, tap in zip(self.axes, taps, strict=True)}
            yield m.of(m.builder.sample(x, samplings, self.output_dims(x.dims), fill))

    def _put_back(self, m: Tracer, y: TensorSpec, fill: float) -> Iterator[Traced]:
        for taps in itertools.product(*(one.taps for one in self.axes)):
            samplings = {one.axis: t.transposed for one, t in zip(self.axes, taps, strict=True)}
            yield m.of(m.builder.sample(y, samplings, self.input_dims(y.dims), fill))

    # The maximum

    def maximum(self, m: Tracer, x: TensorSpec, fill: float) -> tuple[Traced, TensorSpec]:
        """Also the number of its tap. As in PyTorch, the first wins, and a NaN beats all."""
        largest = m.of(constant(-math.inf))
        # A window of nothing but -inf takes its first real element.
        chosen = self._first_real_tap(m, x.dims) if fill == -math.inf else m.of(constant(0.0))
        for number, tap in enumerate(self._taps(m, x, fill)):
            wins = (tap > largest) | (tap != tap)
            chosen = m.where(wins, float(number), chosen)
            largest = m.maximum(largest, tap) if number else tap
        numbers = m.builder.cast(chosen.value, DataType.UINT8)
        result = m.builder.with_own_gradient(largest.value, [x], self._to_maxima, saved=[numbers])
        return m.of(result), numbers

    def _first_real_tap(self, m: Tracer, dims: Dims) -> Traced:
        number = m.of(constant(0.0))
        for one in self.axes:
            number = number * float(one.window)
            if one.pre_padding:
                index = m.of(m.builder.index_along(one.axis, self.output_dims(dims)))
                in_padding = m.maximum(float(one.pre_padding) - index * float(one.stride), 0.0)
                number = number + m.ceil(in_padding / float(one.dilation))
        return number

    def _to_maxima(
        self, builder: Builder, operands: Sequence[TensorSpec], gradient: TensorSpec
    ) -> list[TensorSpec]:
        return [self.maximum_backward(Tracer(builder), gradient, operands[1]).value]

    def maximum_backward(self, m: Tracer, dy: TensorSpec, numbers: TensorSpec) -> Traced:
        pairs = zip(self._put_back(m, numbers, MOST_TAPS), self._put_back(m, dy, 0), strict=True)
        terms = [
            m.where(chosen == number, term, 0.0) for number, (chosen, term) in enumerate(pairs)
        ]
        return functools.reduce(operator.add, terms)

    def put_at_pixels(self, m: Tracer, dy: TensorSpec, chosen: TensorSpec, pixel: Traced) -> Traced:
        """The same, if each window has `chosen` a pixel by its number in the image."""
        dims, terms = self.input_dims(dy.dims), []
        for windows in itertools.product(*(one.covering for one in self.axes)):
            samplings = {one.axis: window for one, window in zip(self.axes, windows, strict=True)}
            at = m.of(m.builder.sample(chosen, samplings, dims, -1))
            terms.append(m.where(at == pixel, m.of(m.builder.sample(dy, samplings, dims)), 0.0))
        return functools.reduce(operator.add, terms)

    # The average

    def _in_steps(self) -> list["PoolWindow"]:
        if math.prod(one.window for one in self.axes) <= _MOST_TAPS_AT_ONCE:
            return [self]
        return [PoolWindow((one,)) for one in self.axes]

    def average(self, m: Tracer, x: TensorSpec, counts_padding: bool) -> Traced:
        dims = x.dims
        whole = PoolWindow(tuple(one for one in self.axes if one.is_global))
        if whole.axes:
            x = m.sum_to(m.of(x), whole.output_dims(dims)).value
        rest = PoolWindow(tuple(one for one in self.axes if not one.is_global))
        for step in rest._in_steps():
            x = functools.reduce(operator.add, step._taps(m, x, 0)).value
        return m.of(x) / self._counts(m, dims, counts_padding)

    def average_backward(self, m: Tracer, dy: TensorSpec, counts_padding: bool) -> Traced:
        dims = self.input_dims(dy.dims)
        shares = (m.of(dy) / self._counts(m, dims, counts_padding)).value
        for step in PoolWindow(tuple(one for one in self.axes if not one.is_global))._in_steps():
            shares = functools.reduce(operator.add, step._put_back(m, shares, 0)).value
        return m.expand(m.of(shares), dims)

    def _counts(self, m: Tracer, dims: Dims, counts_padding: bool) -> Traced | float:
        """What each window's sum is divided by. What overhangs even the padding never counts."""
        builder = m.builder
        counts: Traced | float = 1.0

        def whole(mode: PointwiseMode, *operands: TensorSpec | int) -> TensorSpec:
            return builder.map(mode, *operands, data_type=DataType.INT64)

        for one in self.axes:
            # These bounds, and each window's start, count from the start of the padding.
            low = 0 if counts_padding else one.pre_padding
            high = one.pre_padding + one.input_size + one.post_padding * counts_padding
            if low == 0 and (one.output_size - 1) * one.stride + one.window <= high:
                counts = counts * float(one.window)
                continue
            index = builder.index_along(one.axis, self.output_dims(dims))
            start = whole(PointwiseMode.MUL, index, one.stride)
            end = whole(PointwiseMode.MIN, whole(PointwiseMode.ADD, start, one.window), high)
            length = whole(PointwiseMode.SUB, end, whole(PointwiseMode.MAX, start, low))
            counts = m.of(length) * counts
        return counts
