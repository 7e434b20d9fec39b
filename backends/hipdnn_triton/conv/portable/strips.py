"""What the depthwise and the grouped kernels share.

Each row of their tiles is a *strip* of neighbouring pixels along the last axis. The filter's
positions along that axis come in *chunks*. The loops over a strip and over a chunk are unrolled.
Their reads overlap, at offsets that are constants, so the compiler loads each element of the source
once.

Triton cannot assign to a member of a tuple, so each pass builds the tuple of accumulators anew.
"""

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.conv import geometry as sizes
from hipdnn_triton.conv.geometry import ConvGeometry
from hipdnn_triton.conv.portable import gather
from hipdnn_triton.conv.portable.gather import Patch, Pixels, Subproblem
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile

STRIP = tl.constexpr(sizes.STRIP)


@triton.jit
def copies(tile: Tile, COUNT: tl.constexpr) -> tl.tuple:
    tiles: tl.tuple = ()
    for _ in tl.static_range(COUNT):
        tiles = tiles + (tile,)
    return tiles


@triton.jit
def end_of_chunks(
    work: WorkTile, sub: Subproblem, scheduler: TileScheduler, CONFIG: tl.constexpr
) -> Scalar:
    """In fprop and dgrad, where each K tile is a chunk and each filter position is one run."""
    filter_rows = sub.runs // tl.maximum(sub.filter_sizes[len(sub.filter_sizes) - 1], 1)
    return tl.minimum(work.first_k_tile + scheduler.k_tiles, filter_rows * CONFIG.chunks_per_row)


@triton.jit
def chunk_at(number: Scalar, sub: Subproblem, CONFIG: tl.constexpr) -> Patch:
    """The patch at a chunk's first filter position."""
    outer_sizes = sub.filter_sizes[: len(sub.filter_sizes) - 1]
    outer = gather.unravel_position(number // CONFIG.chunks_per_row, outer_sizes, KNOWN_SIZE=0)
    last = number % CONFIG.chunks_per_row * CONFIG.chunk_length
    return Patch(
        positions=outer + (last,), channels=sub.columns, inside=tl.full([1, 1], 1, tl.int1)
    )


@triton.jit
def position_in_chunk(chunk: Patch, sub: Subproblem, POSITION: tl.constexpr) -> tl.tuple:
    """Its index on each axis, and whether the filter has it."""
    LAST: tl.constexpr = len(sub.filter_sizes) - 1
    # A lone filter is indexed by this alone, and Triton loads under a tile's mask only from a tile.
    last = chunk.positions[LAST] + tl.full([1, 1], POSITION, tl.int32)
    return chunk.positions[:LAST] + (last,), last < sub.filter_sizes[LAST]


@triton.jit
def pixel_in_strips(strips: Pixels, PIXEL: tl.constexpr) -> Pixels:
    LAST: tl.constexpr = len(strips.indices) - 1
    indices = strips.indices[:LAST] + (strips.indices[LAST] * STRIP + PIXEL,)
    return Pixels(image=strips.image, indices=indices, inside=strips.inside)


@triton.jit
def load_source(
    source: Hook,
    strips: Pixels,
    chunk: Patch,
    work: WorkTile,
    sub: Subproblem,
    geometry: ConvGeometry,
    PIXEL: tl.constexpr,
    POSITION: tl.constexpr,
    CONFIG: tl.constexpr,
) -> Tile:
    """What one pixel of each strip reads for one position of the chunk."""
    last = geometry.axes[len(geometry.axes) - 1]
    shift = PIXEL * last.read_stride + POSITION * last.read_step
    axes = gather.source_axes(pixel_in_strips(strips, 0), chunk, sub, geometry, CONFIG, shift)
    return source.function(0, work.batch + axes, source.inputs)


@triton.jit
def finish_strips(
    accumulators: tl.tuple,
    epilogue: Hook,
    strips: Pixels,
    work: WorkTile,
    sub: Subproblem,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    """Each pixel of the strip has an accumulator."""
    for pixel in tl.static_range(STRIP):
        axes = gather.pixel_axes(pixel_in_strips(strips, pixel), sub, geometry, CONFIG)
        epilogue.function(
            accumulators[pixel], work.batch + gather.plain_axes(axes), epilogue.inputs
        )
