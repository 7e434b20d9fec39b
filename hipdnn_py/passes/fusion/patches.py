"""The data gradient of a patch embedding, whose filters tile the image and do not overlap.

Each pixel of dy then gives one whole patch of dx. So a 1 x 1 convolution can compute a patch as the
channels of one pixel, and a copy puts the patches in their places. As a strided convolution it
would be a separate product for each filter position, with only the few channels as its columns.
"""

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Permute
from hipdnn_py.ir.primitives import Dot, copy
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_py.passes.fusion.operands import FEWEST_CHANNELS, MANY_PRODUCTS
from hipdnn_py.passes.fusion.rewriting import with_convolutions_replaced


def with_patches_as_channels(function: Function) -> Function:
    return with_convolutions_replaced(function, _gains, _add_patches)


def _gains(_: Dot, window: Window) -> bool:
    return (
        window.direction is Direction.DGRAD
        and window.groups == 1
        and not window.is_flipped
        and window.channels < FEWEST_CHANNELS
        and window.filter_positions > 1
        and all(map(_is_tiled, window.axes))
        and window.products > MANY_PRODUCTS
    )


def _is_tiled(axis: SpatialAxis) -> bool:
    is_plain = axis.dilation == 1 and not axis.padding
    return is_plain and axis.filter_size == axis.stride and axis.image == axis.output * axis.stride


def _add_patches(builder: Builder, dot: Dot, window: Window) -> None:
    (dy, w), dx, rank = dot.inputs, dot.output, len(window.axes)
    patch = window.channels * window.filter_positions
    outputs = [axis.output for axis in window.axes]
    dims = window.batch, patch, *outputs
    patches = builder.temporary(dx.data_type, dims, layout.channels_last(len(dims)))
    one_wide = tuple(SpatialAxis(n, 1, n, padding=0, stride=1, dilation=1) for n in outputs)
    filters = builder.reshape(w, (window.filters, patch, *[1] * rank))
    by_pixel = attrs.evolve(window, channels=patch, axes=one_wide)
    builder.add(attrs.evolve(dot, inputs=(dy, filters), outputs=(patches,), window=by_pixel))

    # From [batch, channels, positions..., outputs...] to each axis's output and then its position.
    split = builder.reshape(patches, (window.batch, *w.dims[1:], *outputs))
    pairs = [axis for number in range(2, 2 + rank) for axis in (number + rank, number)]
    in_place = builder.view(split, Permute((0, 1, *pairs)))
    builder.add(copy(builder.reshape(in_place, dx.dims), dx))
