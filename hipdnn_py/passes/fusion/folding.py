"""Folding a convolution's last axis into its channels, where those are too few for a wide load.

With channels last, one row of a filter meets a single run of memory: all its positions, each with
all channels. So the runs can be the channels of a convolution whose filters are one position wide.
They are a view of the image in which neighbours overlap, and no im2col array is made. Each run must
start on 16 bytes, so a copy may first pad the channels, and it then holds that axis's padding too.
"""

import math

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Restride, Sampling
from hipdnn_py.ir.primitives import Dot, copy
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_py.passes.fusion.operands import FEWEST_CHANNELS, MANY_PRODUCTS, ROW_UNIT
from hipdnn_py.passes.fusion.rewriting import with_convolutions_replaced


def with_channels_folded(function: Function) -> Function:
    return with_convolutions_replaced(function, _gains, _add_folded)


def _add_folded(builder: Builder, dot: Dot, window: Window) -> None:
    _Folding(builder, window).add(dot)


def _gains(operation: Dot, window: Window) -> bool:
    last, types = window.axes[-1], {one.data_type for one in operation.inputs}
    return (
        types in ({DataType.HALF}, {DataType.BFLOAT16})
        and window.direction is not Direction.DGRAD
        and not window.is_flipped
        and window.groups == last.dilation == 1
        and window.channels < FEWEST_CHANNELS
        and last.filter_size > 1
        and window.products > MANY_PRODUCTS
    )


class _Folding:
    def __init__(self, builder: Builder, window: Window) -> None:
        self._builder, self._window, self._last = builder, window, window.axes[-1]
        unit = ROW_UNIT // math.gcd(int(self._last.stride), ROW_UNIT)
        self._channels = layout.round_up(window.channels, unit)
        self._run = self._channels * self._last.filter_size

    def add(self, dot: Dot) -> None:
        builder, output = self._builder, self._last.output
        one_wide = SpatialAxis(output, 1, output, padding=0, stride=1, dilation=1)
        axes = (*self._window.axes[:-1], one_wide)
        window = attrs.evolve(self._window, channels=self._run, axes=axes)
        image, other = dot.inputs
        runs = self._runs_of(image)
        if window.direction is Direction.FPROP:
            builder.add(attrs.evolve(dot, inputs=(runs, self._folded(other)), window=window))
            return
        sums = self._like_folded(dot.output)
        builder.add(attrs.evolve(dot, inputs=(runs, other), outputs=(sums,), window=window))
        unfolded = Restride(dot.output.dims, (*sums.strides[:-1], self._channels))
        builder.add(copy(builder.view(sums, unfolded), dot.output))

    def _runs_of(self, image: TensorSpec) -> TensorSpec:
        last, channels = self._last, self._channels
        width = (last.output - 1) * last.stride + last.filter_size
        has_runs = (image.strides[1], image.strides[-1]) == (1, channels) == (1, image.dims[1])
        is_aligned = image.alignment == FULL_ALIGNMENT and not any(
            stride % ROW_UNIT for stride in (image.strides[0], *image.strides[2:-1])
        )
        if last.padding or width > last.image or not (has_runs and is_aligned):
            dims = (image.dims[0], channels, *image.dims[2:-1], layout.round_up(width, ROW_UNIT))
            strides = layout.packed_like(dims, layout.channels_last(len(dims)))
            image = self._padded(image, dims, tuple(strides), last.padding)
        dims = (image.dims[0], self._run, *image.dims[2:-1], last.output)
        return self._builder.view(
            image, Restride(dims, (*image.strides[:-1], last.stride * channels))
        )

    def _like_folded(self, filters: TensorSpec) -> TensorSpec:
        dims = (filters.dims[0], self._run, *filters.dims[2:-1], 1)
        order = layout.channels_last(len(dims))
        return self._builder.temporary(filters.data_type, dims, order, ROW_UNIT)

    def _folded(self, filters: TensorSpec) -> TensorSpec:
        like = self._like_folded(filters)
        dims = (filters.dims[0], self._channels, *filters.dims[2:])
        padded = self._padded(filters, dims, (*like.strides[:-1], self._channels), before=0)
        return self._builder.view(padded, Restride(like.dims, like.strides))

    def _padded(self, source: TensorSpec, dims: Dims, strides: Dims, before: int) -> TensorSpec:
        """With zeros after its channels, and around its last axis."""
        builder = self._builder
        sampled = builder.sample(source, {1: Sampling(), len(dims) - 1: Sampling(-before)}, dims)
        result = attrs.evolve(builder.temporary(source.data_type, dims), strides=strides)
        return builder.add(copy(sampled, builder.update(result)))
