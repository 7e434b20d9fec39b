"""An operand of 8 bits or fewer, decoded and scaled in registers on its way to the tensor cores.

A register of the left operand holds two neighbours along K, which in a 4-bit type are one byte.
Scales are too few for TMA, so two warps load them and leave them in shared memory as factors.

E2M1's bits are those of a tiny 16-bit number, subnormals included, which a power of two *lifts* to
its value. Where decoding is most of the work, the factors are lifted instead. So that they cannot
overflow, they count in a *unit* of each row and step, which then multiplies that step's sums.
"""

from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    mbarrier,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import along
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at
from hipdnn_triton.common.hopper.registers import as_pairs
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.jobs import Shape

_PIECE = gl.constexpr(128)  # Of K: one piece is decoded while the one before is multiplied.
_TO_HALVES = gl.constexpr(0x1001)  # A byte times this has one nibble at the foot of each half.


class Scales(NamedTuple):
    hook: Hook
    blocks: Any  # Along K. None if there are no scales.


class Factors(NamedTuple):
    """For each slot."""

    tiles: Any
    units: Any


@gluon.jit
def new_factors(DTYPE: gl.constexpr, TILE: gl.constexpr) -> Factors:
    SHAPE: gl.constexpr = [TILE.stages, TILE.rows, TILE.scales_per_step]
    UNITS: gl.constexpr = [TILE.stages, TILE.rows if TILE.lifts_factors else 1]
    return Factors(
        gl.allocate_shared_memory(DTYPE, SHAPE, gl.SwizzledSharedLayout(1, 1, 1, [1, 0])),
        gl.allocate_shared_memory(gl.float32, UNITS, gl.SwizzledSharedLayout(1, 1, 1, [0])),
    )


@gluon.jit
def _lifted(factors: gl.tensor) -> gl.tuple:
    """Also each row's unit: the power of two that its largest factor reaches, or 1."""
    largest = gl.max(gl.abs(factors), 1).to(gl.int32, bitcast=True)
    unit = gl.minimum(gl.maximum(largest & 0x7F800000, 127 << 23), 254 << 23)
    lift = ((253 << 23) - (unit - (127 << 23))).to(gl.float32, bitcast=True)
    return factors * lift[:, None], unit.to(gl.float32, bitcast=True)


@gluon.jit
def load_scales(
    scales: Scales,
    factors: Factors,
    ring: Ring,
    shape: Shape,
    TILE: gl.constexpr,
) -> None:
    LAYOUT: gl.constexpr = gl.BlockedLayout([1, TILE.scales_per_step], [32, 1], [2, 1], [1, 0])
    row_offsets = gl.arange(0, TILE.rows, gl.SliceLayout(1, LAYOUT))[:, None]
    block_offsets = gl.arange(0, TILE.scales_per_step, gl.SliceLayout(0, LAYOUT))[None, :]
    AHEAD: gl.constexpr = TILE.scale_steps
    count = 0
    for position in range(gl.program_id(0), shape.jobs, gl.num_programs(0)):
        job = jobs.job_at(shape, position, TILE)
        batch = jobs.batch_of_operand(job, shape.a_repeats)
        rows = along(job.first_row + row_offsets, shape.rows)
        end = job.first_step + shape.steps
        for first in range(job.first_step, end, AHEAD):
            batches: gl.tuple = ()
            for ahead in gl.static_range(AHEAD):
                first_block = (first + ahead) * TILE.scales_per_step
                axes = batch + (rows, along(first_block + block_offsets, scales.blocks))
                batches = batches + (scales.hook.function(0, axes, scales.hook.inputs),)
            for ahead in gl.static_range(AHEAD):
                if first + ahead < end:
                    tile = batches[ahead]
                    if TILE.lifts_factors:
                        tile, units = _lifted(tile)
                    pipeline.wait_until_empty(ring, count)
                    slot_at(factors.tiles, count).store(tile.to(factors.tiles.dtype))
                    if TILE.lifts_factors:
                        slot_at(factors.units, count).store(units)
                    mbarrier.arrive(slot_at(ring.full, count))
                    count += 1


@gluon.jit
def _spread(
    tile: gl.shared_memory_descriptor, DEPTH: gl.constexpr, LAYOUT: gl.constexpr
) -> gl.tensor:
    """Load a tile with each column repeated, so that there are `DEPTH`."""
    ROWS: gl.constexpr = tile.shape[0]
    runs = gl.zeros([ROWS, DEPTH], tile.dtype, LAYOUT).reshape(
        ROWS, tile.shape[1], DEPTH // tile.shape[1]
    )
    values = tile.load(gl.SliceLayout(2, runs.type.layout))
    repeated, _ = gl.broadcast(values[:, :, None], runs)
    return gl.convert_layout(repeated.reshape(ROWS, DEPTH), LAYOUT)


@gluon.jit
def _rotated(words: gl.tensor, BITS: gl.constexpr) -> gl.tensor:
    """ptxas would make a shift a product, and the multipliers are the busier unit."""
    ROTATE: gl.constexpr = "shf.l.wrap.b32 $0, $1, $1, $2;"
    return gl.inline_asm_elementwise(ROTATE, "=r,r,n", [words, BITS], gl.uint32, True, pack=1)


@gluon.jit
def _decoded(
    tile: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    LAYOUT: gl.constexpr,
    TILE: gl.constexpr,
) -> gl.tensor:
    MANTISSA: gl.constexpr = DTYPE.fp_mantissa_width
    BIAS: gl.constexpr = DTYPE.exponent_bias
    if TILE.a_format == "BYTES":
        return tile.load(LAYOUT).to(DTYPE)
    else:
        pairs = _spread(tile, 2 * tile.shape[1], LAYOUT).to(gl.uint32)
        if TILE.a_format == "INT4":
            # The last bits of 2^MANTISSA count ones, so the nibble, offset by 8, goes there.
            OFFSET: gl.constexpr = ((BIAS + MANTISSA) << MANTISSA | 8) * 0x10001
            return as_pairs(pairs * _TO_HALVES & 0x000F000F ^ OFFSET, DTYPE) - (2.0**MANTISSA + 8)
        else:
            nibbles = pairs * (_TO_HALVES << MANTISSA - 1)
            sizes = nibbles & 0x00070007 << MANTISSA - 1
            tiny = as_pairs(sizes | _rotated(nibbles, 13 - MANTISSA) & 0x80008000, DTYPE)
            return tiny if TILE.lifts_factors else tiny * 2.0 ** (BIAS - 1)


@gluon.jit
def _piece(
    tile: gl.shared_memory_descriptor,
    NUMBER: gl.constexpr,
    PIECES: gl.constexpr,
    AXIS: gl.constexpr,
) -> gl.shared_memory_descriptor:
    if PIECES == 1 or tile.shape[AXIS] == 1:
        return tile
    else:
        SIZE: gl.constexpr = max(tile.shape[AXIS] // PIECES, 1)
        return tile.slice(NUMBER * tile.shape[AXIS] // PIECES, SIZE, dim=AXIS)


@gluon.jit
def multiply(
    a: gl.shared_memory_descriptor,
    factors: Factors,
    b: gl.shared_memory_descriptor,
    earlier: gl.tensor,
    slot: gl.tensor,
    TILE: gl.constexpr,
    PART: gl.constexpr,
) -> gl.tensor:
    """Add one step's products to the `earlier` sums, and wait for them."""
    ROWS: gl.constexpr = a.shape[0]
    sums = gl.zeros_like(earlier) if TILE.lifts_factors else earlier
    LAYOUT: gl.constexpr = gl.DotOperandLayout(0, sums.type.layout, 2)
    PIECES: gl.constexpr = max(TILE.depth // _PIECE, 1)
    previous = sums  # An operand's registers are in use until its products are done.
    for number in gl.static_range(PIECES):
        values = _decoded(_piece(a, number, PIECES, 1), b.dtype, LAYOUT, TILE)
        if TILE.scales_per_step > 0:
            own = factors.tiles.index(slot).slice(PART * ROWS, ROWS)
            values *= _spread(_piece(own, number, PIECES, 1), values.shape[1], LAYOUT)
        sums = warpgroup_mma(values, _piece(b, number, PIECES, 0), sums, is_async=True)
        if number > 0:
            sums, _ = warpgroup_mma_wait(1, deps=[sums, previous])
        previous = values
    sums, _ = warpgroup_mma_wait(0, deps=[sums, previous])
    if TILE.lifts_factors:
        units = factors.units.index(slot).slice(PART * ROWS, ROWS)
        sums = earlier + sums * units.load(gl.SliceLayout(1, sums.type.layout))[:, None]
    return sums
