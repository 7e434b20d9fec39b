"""Convolutions whose tiles would store every element apart, since their channels come first.

A tile of a strided dgrad has only every second pixel, and one of a wgrad has one filter position.
It is quicker to store such a result with its channels last, and to transpose it in a second step.
"""

import math

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Restride
from hipdnn_py.ir.primitives import Dot, copy
from hipdnn_py.ir.window import Direction, Window
from hipdnn_py.passes.fusion.operands import FEWEST_CHANNELS
from hipdnn_py.passes.fusion.rewriting import with_convolutions_replaced

_FEWEST_ELEMENTS = 2**22  # A smaller result is stored before a second launch would be done.


def with_results_transposed_later(function: Function) -> Function:
    return with_convolutions_replaced(function, _gains, _add_transposed)


def _gains(dot: Dot, window: Window) -> bool:
    """A gradient usually has the layout of its first operand."""
    is_scattered = {
        Direction.FPROP: False,
        Direction.DGRAD: window.axes[-1].stride > 1,
        Direction.WGRAD: window.filter_positions > 1,
    }
    return (
        is_scattered[window.direction]
        and dot.inputs[0].strides[1] != 1
        and dot.inputs[0].torch_type.itemsize == 2
        and window.groups == 1
        and min(window.channels, window.filters) >= FEWEST_CHANNELS
        and math.prod(dot.output.dims) >= _FEWEST_ELEMENTS
    )


def _add_transposed(builder: Builder, dot: Dot, _: Window) -> None:
    result = dot.output
    sums = builder.temporary(result.data_type, result.dims, layout.channels_last(len(result.dims)))
    builder.add(attrs.evolve(dot, outputs=(sums,)))
    # A view needs its base in memory, so the copy does not join the convolution's epilogue.
    builder.add(copy(builder.view(sums, Restride(sums.dims, sums.strides)), result))
