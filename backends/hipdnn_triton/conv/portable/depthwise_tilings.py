"""The tilings and the geometry of the depthwise kernels, whose words `depthwise.py` explains."""

from collections.abc import Iterator
from typing import NamedTuple

import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.common.divisors import make_divisor
from hipdnn_triton.conv.geometry import STRIP, ConvGeometry, conv_axis, run_length
from hipdnn_triton.conv.signatures import ConvTiling
from hipdnn_triton.gemm.cost_model import Cost

_TILE_ELEMENTS = (1024, 512)  # Strips times groups.
_MOST_GROUPS = 64  # In a tile.
_LONGEST_CHUNK = 7

# For the cost model, of one SM.
_MULTIPLY_ADDS_PER_CYCLE = 32
_EPILOGUE_CYCLES = 1000
_LATENCY_CYCLES = 3000
_BLOCKS_PER_SM = 8


class RowChunks(NamedTuple):
    """How the filter's last axis is cut up."""

    filter_size: int  # In the longest subproblem.
    per_row: int
    length: int
    are_full: bool  # Whether every position in every chunk exists.


def row_chunks(window: Window) -> RowChunks:
    last = conv_axis(window.axes[-1], window.direction)
    filter_size = cdiv(last.filter_size, last.filter_step.size)
    per_row = cdiv(filter_size, _LONGEST_CHUNK)
    length = cdiv(filter_size, per_row)
    return RowChunks(
        filter_size=filter_size,
        per_row=per_row,
        length=length,
        are_full=last.filter_size == per_row * length * last.filter_step.size,
    )


def costed_tilings(window: Window) -> Iterator[tuple[ConvTiling, Cost]]:
    groups, chunk_length = run_length(window.groups, _MOST_GROUPS), row_chunks(window).length
    patch = chunk_length * groups
    # The smaller tile is charged as much as the larger, which leaves it to tuning.
    cost = Cost(
        per_k_tile=max(_TILE_ELEMENTS) * STRIP * chunk_length / _MULTIPLY_ADDS_PER_CYCLE,
        epilogue=_EPILOGUE_CYCLES,
        latency=_LATENCY_CYCLES,
        blocks_per_sm=_BLOCKS_PER_SM,
    )
    is_wgrad = window.direction is Direction.WGRAD
    for elements in _TILE_ELEMENTS:
        strips = elements // groups
        tiling = ConvTiling(
            tier="portable",
            tile=(patch, groups, strips) if is_wgrad else (strips, groups, patch),
            warps=(4,),
            stages=1,
            scheduler="direct",
            groups_merged=groups,
        )
        yield tiling, cost


def in_strips(geometry: ConvGeometry) -> ConvGeometry:
    """Along the last axis, pixels count strips, and the offsets of the reads are constants."""
    *others, last = geometry.axes
    last = last._replace(
        pixels=make_divisor(cdiv(last.pixels.size, STRIP)),
        read_stride=tl.constexpr(last.read_stride),
        read_step=tl.constexpr(last.read_step),
    )
    return geometry._replace(axes=(*others, last))


def padded_patch(window: Window, patch: int) -> int:
    """The patch's size once each row of the filter is a whole number of chunks."""
    chunks = row_chunks(window)
    return patch // chunks.filter_size * chunks.per_row * chunks.length
