"""The two warps that bring A's block scales into each stage.

A row has too few scales in one K tile for TMA, whose boxes are at least 16 bytes wide. So these
warps load them through pointers, store them in B's type, and arrive on the stage's barrier as a
second producer.

A decoded E2M1 value is too small by 2^126 in bfloat16 (see `four_bits.py`). Where decoding is
most of the work, the kernel *rebiases* the few scales by that factor, and not the many values. So
that a scale cannot overflow, it is first divided by a *unit*: a power of two for each row and K
tile, which later multiplies that K tile's accumulator.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import along
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.formats import EXPONENT_MASK
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile, operand_batch, work_tile_at

# Powers of two, as the bits of a float32.
_ONE = gl.constexpr(127 << 23)
_TWO_TO_126 = gl.constexpr((127 + 126) << 23)
_TWO_TO_127 = gl.constexpr((127 + 127) << 23)


class BlockScales(NamedTuple):
    """A's scales in global memory."""

    hook: Hook
    per_row: Scalar = None  # None if A has no scales.


class ScaleStorage(NamedTuple):
    scales: gl.shared_memory_descriptor  # For each stage, those of each row.
    units: gl.shared_memory_descriptor  # For each stage, one for each row if scales are rebiased.


@gluon.constexpr_function
def worker_registers(config: gl.constexpr) -> list[int]:
    """For a thread of the second consumer, of these two warps, and of the warp that runs TMA."""
    # A narrow accumulator needs no more than an equal share.
    return [168, 168, 168] if config.tile_n <= 64 else [216, 72, 72]


@gluon.jit
def allocate_scale_storage(DTYPE: gl.constexpr, CONFIG: gl.constexpr) -> ScaleStorage:
    SCALES: gl.constexpr = [CONFIG.stages, CONFIG.tile_m, CONFIG.scales_per_k_tile]
    UNITS: gl.constexpr = [CONFIG.stages, CONFIG.tile_m if CONFIG.rebiases_scales else 1]
    # These layouts have no swizzle.
    return ScaleStorage(
        scales=gl.allocate_shared_memory(DTYPE, SCALES, gl.SwizzledSharedLayout(1, 1, 1, [1, 0])),
        units=gl.allocate_shared_memory(gl.float32, UNITS, gl.SwizzledSharedLayout(1, 1, 1, [0])),
    )


@gluon.jit
def _rebias(scales: Tile) -> gl.tuple:
    """Gives `scales * 2^126 / unit`, and the units."""
    # A row's unit is its largest scale without the mantissa, within 1 and 2^127.
    largest = gl.max(gl.abs(scales), 1).to(gl.int32, bitcast=True)
    unit = gl.minimum(gl.maximum(largest & EXPONENT_MASK, _ONE), _TWO_TO_127)
    # To divide two powers of two, subtract their exponent fields.
    factor = (_TWO_TO_126 - (unit - _ONE)).to(gl.float32, bitcast=True)
    return scales * factor[:, None], unit.to(gl.float32, bitcast=True)


@gluon.jit
def produce_scales(
    source: BlockScales,
    storage: ScaleStorage,
    ring: Ring,
    scheduler: TileScheduler,
    CONFIG: gl.constexpr,
) -> None:
    count = 0
    for index in range(gl.program_id(0), scheduler.work_tiles, gl.num_programs(0)):
        work = work_tile_at(scheduler, index, CONFIG)
        batch = operand_batch(work, scheduler.a_repeats)
        in_a = WorkTile(batch, work.first_row, work.first_column, work.first_k_tile)
        fill_stages(source, storage, ring, count, in_a, scheduler.m, scheduler.k_tiles, CONFIG)
        count += scheduler.k_tiles


@gluon.jit
def fill_stages(
    source: BlockScales,
    storage: ScaleStorage,
    ring: Ring,
    first_count: Scalar,
    work: WorkTile,
    m: Scalar,
    k_tiles: Scalar,
    CONFIG: gl.constexpr,
) -> None:
    """For one work tile, whose batch axes pick A's matrix."""
    PER_K_TILE: gl.constexpr = CONFIG.scales_per_k_tile
    LOOKAHEAD: gl.constexpr = CONFIG.scale_lookahead
    LAYOUT: gl.constexpr = gl.BlockedLayout(
        size_per_thread=[1, PER_K_TILE],
        threads_per_warp=[32, 1],
        warps_per_cta=[2, 1],
        order=[1, 0],
    )
    row_offsets = gl.arange(0, CONFIG.tile_m, gl.SliceLayout(1, LAYOUT))[:, None]
    column_offsets = gl.arange(0, PER_K_TILE, gl.SliceLayout(0, LAYOUT))[None, :]
    rows = along(work.first_row + row_offsets, m)
    for done in range(0, k_tiles, LOOKAHEAD):
        # These loads queue behind all that TMA has asked for, so several go out together.
        loaded: gl.tuple = ()
        for ahead in gl.static_range(LOOKAHEAD):
            k_tile = work.first_k_tile + done + ahead
            columns = along(k_tile * PER_K_TILE + column_offsets, source.per_row)
            scales = source.hook.function(0, work.batch + (rows, columns), source.hook.inputs)
            loaded = loaded + (scales,)
        for ahead in gl.static_range(LOOKAHEAD):
            if done + ahead < k_tiles:
                _fill_stage(loaded[ahead], storage, ring, first_count + done + ahead, CONFIG)


@gluon.jit
def _fill_stage(
    scales: Tile, storage: ScaleStorage, ring: Ring, count: Scalar, CONFIG: gl.constexpr
) -> None:
    if CONFIG.rebiases_scales:
        scales, units = _rebias(scales)
    pipeline.wait_until_empty(ring, count)
    slot_at(storage.scales, count).store(scales.to(storage.scales.dtype))
    if CONFIG.rebiases_scales:
        slot_at(storage.units, count).store(units)
    mbarrier.arrive(slot_at(ring.full, count))
