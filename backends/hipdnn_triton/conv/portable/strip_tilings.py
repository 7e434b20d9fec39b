"""The tilings and the geometry of the kernels that work in strips (see `strips.py`)."""

from collections.abc import Iterator
from typing import NamedTuple

import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.common.divisors import make_divisor
from hipdnn_triton.conv.geometry import STRIP, ConvGeometry, conv_axis, run_length
from hipdnn_triton.conv.signatures import ConvTiling
from hipdnn_triton.gemm.cost_model import Cost

_THREADS = 128
_GROUPS_PER_THREAD, _FEWEST_GROUPS_PER_THREAD = 8, 4
_MOST_ACCUMULATORS = 100  # Of a thread, in wgrad.
_MOST_GROUPS = 64  # In a tile.
_LONGEST_CHUNK = 7
# The grouped kernel's one tile. Narrower ones, and those with three stages, are slower.
_GROUPED_STRIPS, _SET_CHANNELS = 64, 32
_LONGEST_GROUPED_CHUNK = 3  # A stage holds all that a chunk loads.

# For the cost model, of one SM.
_MULTIPLY_ADDS_PER_CYCLE = 32
_EPILOGUE_CYCLES = 1000
_LATENCY_CYCLES = 3000
_CYCLES_PER_SUM = 200  # Of one accumulator, over a block's threads.
_BLOCKS_PER_SM = 8
_GROUPED_LOADS_PER_CYCLE = 9
_GROUPED_EPILOGUE_CYCLES = 3000
_GROUPED_BLOCKS_PER_SM = 3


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


def chunks_per_tile(window: Window) -> int:
    """In wgrad, the rows of a filter share their loads of dy, if the registers hold them all."""
    chunks = row_chunks(window)
    if window.direction is not Direction.WGRAD or len(window.axes) == 1 or chunks.per_row > 1:
        return 1
    rows = int(window.axes[-2].filter_size)
    return rows if rows * chunks.length * _FEWEST_GROUPS_PER_THREAD <= _MOST_ACCUMULATORS else 1


def depthwise_tilings(window: Window) -> Iterator[tuple[ConvTiling, Cost]]:
    groups = run_length(window.groups, _MOST_GROUPS)
    positions = row_chunks(window).length * chunks_per_tile(window)
    is_wgrad, patch = window.direction is Direction.WGRAD, positions * groups
    per_thread = _GROUPS_PER_THREAD
    if window.direction is Direction.FPROP and window.axes[-1].stride > 1:
        per_thread = _FEWEST_GROUPS_PER_THREAD  # A strip's loads overlap less, and take registers.
    while is_wgrad and per_thread * positions > _MOST_ACCUMULATORS:
        per_thread //= 2
    wgrad_blocks_per_sm = 2 if per_thread * positions > 64 else 3  # Their registers limit them.
    # The smaller tile is charged as much as the larger, which leaves it to tuning.
    cost = Cost(
        per_k_tile=_THREADS * per_thread * STRIP * positions / _MULTIPLY_ADDS_PER_CYCLE,
        epilogue=_EPILOGUE_CYCLES + _CYCLES_PER_SUM * positions * is_wgrad,
        latency=_LATENCY_CYCLES,
        blocks_per_sm=wgrad_blocks_per_sm if is_wgrad else _BLOCKS_PER_SM,
    )
    for elements in (_THREADS * per_thread, _THREADS * per_thread // 2):
        strips = elements // groups
        tiling = ConvTiling(
            tier="portable",
            tile=(patch, groups, strips) if is_wgrad else (strips, groups, patch),
            warps=(_THREADS // 32,),
            stages=1,
            scheduler="direct",
            groups_merged=groups,
        )
        yield tiling, cost


def suits_grouped_kernel(window: Window) -> bool:
    """Its strips gain only where the reads of neighbouring pixels overlap."""
    last = window.axes[-1]
    return (
        window.groups > 1
        and window.direction is not Direction.WGRAD
        and max(window.channels, window.filters) <= _SET_CHANNELS // 2
        and last.dilation == 1
        and last.stride <= (2 if window.direction is Direction.FPROP else 1)
        and 1 < last.filter_size <= _LONGEST_GROUPED_CHUNK
    )


def grouped_tiling(window: Window) -> tuple[ConvTiling, Cost]:
    length = row_chunks(window).length
    tiling = ConvTiling(
        tier="portable",
        tile=(_GROUPED_STRIPS, _SET_CHANNELS, length * _SET_CHANNELS),
        warps=(_THREADS // 32,),
        stages=2,
        scheduler="strips",
        groups_merged=min(_SET_CHANNELS // max(window.channels, window.filters), window.groups),
    )
    loads = _GROUPED_STRIPS * ((STRIP - 1) * int(window.axes[-1].stride) + length) * _SET_CHANNELS
    cost = Cost(
        per_k_tile=loads / _GROUPED_LOADS_PER_CYCLE,
        epilogue=_GROUPED_EPILOGUE_CYCLES,
        blocks_per_sm=_GROUPED_BLOCKS_PER_SM,
    )
    return tiling, cost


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
