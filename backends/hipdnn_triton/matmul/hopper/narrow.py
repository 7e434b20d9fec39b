"""An operand of 8 bits or fewer, decoded and scaled in registers on its way to the tensor cores.

A register of the left operand holds two neighbours along K, which in a 4-bit type are one byte.
Scales are too few for TMA, so two warps load them and leave them in shared memory as factors.

E2M1's bits are those of a tiny 16-bit number, subnormals included, which a power of two *lifts* to
its value. Where that cannot overflow, the factors are lifted instead, which spares a product.
"""

from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    mbarrier,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.axes import along
from hipdnn_triton.codegen import Hook
from hipdnn_triton.hopper import pipeline
from hipdnn_triton.hopper.pipeline import Ring, at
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
    are_lifted: Any


@gluon.jit
def new_factors(DTYPE: gl.constexpr, TILE: gl.constexpr) -> Factors:
    SHAPE: gl.constexpr = [TILE.stages, TILE.rows, TILE.scales_per_step]
    return Factors(
        gl.allocate_shared_memory(DTYPE, SHAPE, gl.SwizzledSharedLayout(1, 1, 1, [1, 0])),
        gl.allocate_shared_memory(
            gl.int32, [TILE.stages, 1], gl.SwizzledSharedLayout(1, 1, 1, [0])
        ),
    )


@gluon.constexpr_function
def _lift(dtype: Any) -> float:
    return float(2 ** (dtype.exponent_bias - 1))


@gluon.constexpr_function
def _in_every_thread(warps: int) -> Any:
    return gl.BlockedLayout([1], [32], [warps], [0])


@gluon.jit
def load_scales(
    scales: Scales, factors: Factors, ring: Ring, shape: Shape, TILE: gl.constexpr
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
            if TILE.a_format == "FP4_E2M1":
                batches, are_lifted = _lifted(batches)
            for ahead in gl.static_range(AHEAD):
                if first + ahead < end:
                    pipeline.wait_until_free(ring, count)
                    at(factors.tiles, count).store(batches[ahead])
                    if TILE.a_format == "FP4_E2M1":
                        at(factors.are_lifted, count).store(are_lifted)
                    mbarrier.arrive(at(ring.full, count))
                    count += 1


@gluon.jit
def _lifted(batches: gl.tuple) -> gl.tuple:
    """All of them or none, and which it is. Sizes from 2 up, and NaN, have the second bit set."""
    bits = batches[0].to(gl.int16, bitcast=True)
    for number in gl.static_range(1, len(batches)):
        bits |= batches[number].to(gl.int16, bitcast=True)
    are_lifted = gl.reduce_or(gl.reduce_or(bits, 1), 0) & 0x4000 == 0
    lift = gl.where(are_lifted, _lift(batches[0].dtype), 1.0).to(batches[0].dtype)
    lifted: gl.tuple = ()
    for number in gl.static_range(len(batches)):
        lifted = lifted + (batches[number] * lift,)
    return lifted, gl.full([1], 0, gl.int32, _in_every_thread(2)) + are_lifted.to(gl.int32)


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
def _as_pairs(words: gl.tensor, DTYPE: gl.constexpr) -> gl.tensor:
    """Neighbours hold the same word, whose halves become their values."""
    return gl.inline_asm_elementwise(
        "mov.b32 $0, $1;", "=r,r,r", [words], DTYPE.value, True, pack=2
    )


@gluon.jit
def _decoded(
    tile: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    LAYOUT: gl.constexpr,
    FORMAT: gl.constexpr,
    STAYS_TINY: gl.constexpr,
) -> gl.tensor:
    MANTISSA: gl.constexpr = DTYPE.fp_mantissa_width
    BIAS: gl.constexpr = DTYPE.exponent_bias
    if FORMAT == "BYTES":
        return tile.load(LAYOUT).to(DTYPE)
    else:
        pairs = _spread(tile, 2 * tile.shape[1], LAYOUT).to(gl.uint32)
        if FORMAT == "INT4":
            # The last bits of 2^MANTISSA count ones, so the nibble, offset by 8, goes there.
            OFFSET: gl.constexpr = ((BIAS + MANTISSA) << MANTISSA | 8) * 0x10001
            return _as_pairs(pairs * _TO_HALVES & 0x000F000F ^ OFFSET, DTYPE) - (2.0**MANTISSA + 8)
        else:
            sizes = pairs * (_TO_HALVES << MANTISSA - 1) & 0x00070007 << MANTISSA - 1
            signs = pairs * (_TO_HALVES << 12) & 0x80008000
            tiny = _as_pairs(sizes | signs, DTYPE)
            return tiny if STAYS_TINY else tiny * _lift(DTYPE)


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
    sums: gl.tensor,
    slot: gl.tensor,
    TILE: gl.constexpr,
    PART: gl.constexpr,
) -> gl.tensor:
    """Add one step's products to `sums`, and wait for them."""
    if TILE.scales_per_step == 0:
        sums = _multiply(a, None, b, sums, TILE, False)
    else:
        own = factors.tiles.index(slot).slice(PART * a.shape[0], a.shape[0])
        if TILE.a_format != "FP4_E2M1":
            sums = _multiply(a, own, b, sums, TILE, False)
        elif gl.max(factors.are_lifted.index(slot).load(_in_every_thread(4))) > 0:
            sums = _multiply(a, own, b, sums, TILE, True)
        else:
            sums = _multiply(a, own, b, sums, TILE, False)
    return sums


@gluon.jit
def _multiply(
    a: gl.shared_memory_descriptor,
    factors: gl.shared_memory_descriptor,
    b: gl.shared_memory_descriptor,
    sums: gl.tensor,
    TILE: gl.constexpr,
    ARE_LIFTED: gl.constexpr,
) -> gl.tensor:
    LAYOUT: gl.constexpr = gl.DotOperandLayout(0, sums.type.layout, 2)
    PIECES: gl.constexpr = max(TILE.depth // _PIECE, 1)
    previous = sums  # An operand's registers are in use until its products are done.
    for number in gl.static_range(PIECES):
        values = _decoded(_piece(a, number, PIECES, 1), b.dtype, LAYOUT, TILE.a_format, ARE_LIFTED)
        if factors is not None:
            values *= _spread(_piece(factors, number, PIECES, 1), values.shape[1], LAYOUT)
        sums = warpgroup_mma(values, _piece(b, number, PIECES, 0), sums, is_async=True)
        if number > 0:
            sums, _ = warpgroup_mma_wait(1, deps=[sums, previous])
        previous = values
    sums, _ = warpgroup_mma_wait(0, deps=[sums, previous])
    return sums
