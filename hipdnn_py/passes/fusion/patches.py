"""The data gradient of a strided layer with few channels, such as a patch embedding.

The stride cuts dx into *patches*, and each pixel of dy gives one whole patch, or a few neighbouring
ones. So a 1 x 1 convolution can compute those as the channels of one pixel, and a second step puts
them in their places and adds up what overlaps. As a strided convolution it would be a separate
product for each pixel of a patch, with only the few channels as its columns.
"""

import functools
import itertools
import math

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Permute, Sampling, Slice, Span
from hipdnn_py.ir.primitives import Dot, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_py.passes.fusion.operands import FEWEST_CHANNELS, MANY_PRODUCTS
from hipdnn_py.passes.fusion.rewriting import with_convolutions_replaced

_MOST_OVERLAP = 9  # The patches that one filter covers.


def with_patches_as_channels(function: Function) -> Function:
    return with_convolutions_replaced(function, _gains, _add_patches)


def _gains(_: Dot, window: Window) -> bool:
    if not (
        window.direction is Direction.DGRAD
        and window.groups == 1
        and not window.is_flipped
        and window.channels < FEWEST_CHANNELS
        and any(axis.stride > 1 for axis in window.axes)
        and all(map(_has_whole_patches, window.axes))
        and window.products > MANY_PRODUCTS
    ):
        return False
    # Overlapping patches take more memory than dx, so they must at least take less than dy.
    overlap = math.prod(map(_patches_per_filter, window.axes))
    is_small = 2 * window.channels * window.filter_positions <= window.filters
    return overlap == 1 or (overlap <= _MOST_OVERLAP and is_small)


def _has_whole_patches(axis: SpatialAxis) -> bool:
    """Whether the filter and the padding are whole patches. The image may end within one."""
    lengths = axis.filter_size, axis.padding
    return axis.dilation == 1 and all(length % axis.stride == 0 for length in lengths)


def _patch_count(axis: SpatialAxis) -> int:
    return layout.cdiv(axis.image, axis.stride)


def _patches_per_filter(axis: SpatialAxis) -> int:
    return axis.filter_size // axis.stride


def _add_patches(builder: Builder, dot: Dot, window: Window) -> None:
    (dy, w), dx, rank = dot.inputs, dot.output, len(window.axes)
    channels = window.channels * window.filter_positions
    outputs = [axis.output for axis in window.axes]
    dims = window.batch, channels, *outputs
    patches = builder.temporary(dx.data_type, dims, layout.channels_last(len(dims)))
    one_wide = tuple(SpatialAxis(n, 1, n, padding=0, stride=1, dilation=1) for n in outputs)
    filters = builder.reshape(w, (window.filters, channels, *[1] * rank))
    by_pixel = attrs.evolve(window, channels=channels, axes=one_wide)
    builder.add(attrs.evolve(dot, inputs=(dy, filters), outputs=(patches,), window=by_pixel))

    split = builder.reshape(patches, (window.batch, *w.dims[1:], *outputs))
    places = itertools.product(*(range(_patches_per_filter(axis)) for axis in window.axes))
    terms = [_shifted_patch(builder, split, window, place) for place in places]
    total = functools.reduce(functools.partial(builder.map, PointwiseMode.ADD), terms)
    # From [batch, channels, pixels..., patches...] to each axis's patch and then its pixel.
    pairs = [axis for number in range(2, 2 + rank) for axis in (number + rank, number)]
    in_place = builder.view(total, Permute((0, 1, *pairs)))
    covered = [_patch_count(axis) * axis.stride for axis in window.axes]
    whole = builder.reshape(in_place, (*dx.dims[:2], *covered))
    builder.add(copy(builder.view(whole, Slice(tuple(map(Span, dx.dims)))), dx))


def _shifted_patch(
    builder: Builder, split: TensorSpec, window: Window, place: tuple[int, ...]
) -> TensorSpec:
    """The filter's patch at this place, for each patch of dx."""
    rank, spans = len(place), [Span(size) for size in split.dims]
    dims, shifts = list(split.dims), {}
    for number, (axis, patch) in enumerate(zip(window.axes, place, strict=True), start=2):
        spans[number] = Span(axis.stride, first=patch * axis.stride)
        shifts[number + rank] = Sampling(offset=axis.padding // axis.stride - patch)
        dims[number], dims[number + rank] = axis.stride, _patch_count(axis)
    return builder.sample(builder.view(split, Slice(tuple(spans))), shifts, tuple(dims))
