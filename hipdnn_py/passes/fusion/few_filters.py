"""The weight gradient of a layer with few filters, such as the last one of an image decoder.

The kernel gathers x once for each filter position, and multiplies it by only a few columns of dy.
At stride 1 the two can change places. Then x is read once, and it is the small dy that is gathered.
"""

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Permute, Sampling
from hipdnn_py.ir.primitives import Dot, copy
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_py.passes.fusion.operands import FEWEST_CHANNELS, MANY_PRODUCTS
from hipdnn_py.passes.fusion.rewriting import with_convolutions_replaced


def with_few_filters_gathered(function: Function) -> Function:
    return with_convolutions_replaced(function, _gains, _add_exchanged)


def _gains(dot: Dot, window: Window) -> bool:
    return (
        window.direction is Direction.WGRAD
        and all(operand.torch_type.itemsize == 2 for operand in dot.inputs)
        and window.groups == 1
        and not window.is_flipped
        and window.filters < FEWEST_CHANNELS <= window.channels
        and window.filter_positions > 1
        and all(axis.stride == 1 and _exchanged(axis).padding >= 0 for axis in window.axes)
        and window.products > MANY_PRODUCTS
    )


def _exchanged(axis: SpatialAxis) -> SpatialAxis:
    padding = (axis.filter_size - 1) * axis.dilation - axis.padding
    return attrs.evolve(axis, image=axis.output, output=axis.image, padding=padding)


def _add_exchanged(builder: Builder, dot: Dot, window: Window) -> None:
    (x, dy), dw = dot.inputs, dot.output
    axes = tuple(map(_exchanged, window.axes))
    exchanged = attrs.evolve(window, channels=window.filters, filters=window.channels, axes=axes)
    dims = window.channels, window.filters, *dw.dims[2:]
    sums = builder.temporary(dw.data_type, dims, layout.channels_last(len(dims)))
    builder.add(attrs.evolve(dot, inputs=(dy, x), outputs=(sums,), window=exchanged))

    # Seen from x, the filter's positions run backwards.
    spatial = range(2, len(dims))
    backwards = {axis: Sampling(offset=int(dims[axis]) - 1, step=-1) for axis in spatial}
    filters_first = builder.view(sums, Permute((1, 0, *spatial)))
    builder.add(copy(builder.sample(filters_first, backwards, dw.dims), dw))
