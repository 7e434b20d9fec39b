"""An operand of 8 bits or fewer, decoded and scaled in registers on its way to the tensor cores.

A register of the left operand holds two neighbours along K, which in a 4-bit type are one byte.
Scales are too few for TMA, so two warps load them and leave them in shared memory as factors.

E2M1's bits are those of a tiny 16-bit number, subnormals included, which a power of two *lifts* to
its value.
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
_X = gl.constexpr(1)
_TO_HALVES = gl.constexpr(0x1001)  # A byte times this has one nibble at the foot of each half.


class Scales(NamedTuple):
    hook: Hook
    blocks: Any  # Along K. None if there are no scales.


@gluon.jit
def new_factors(DTYPE: gl.constexpr, TILE: gl.constexpr) -> gl.shared_memory_descriptor:
    LAYOUT: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    return gl.allocate_shared_memory(DTYPE, [TILE.stages, TILE.rows, TILE.scales_per_step], LAYOUT)


@gluon.jit
def load_scales(
    scales: Scales,
    factors: gl.shared_memory_descriptor,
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
                    pipeline.wait_until_free(ring, count)
                    at(factors, count).store(batches[ahead])
                    mbarrier.arrive(at(ring.full, count))
                    count += 1


@gluon.jit
def _load_runs(tile: gl.shared_memory_descriptor, like: gl.tensor) -> gl.tensor:
    """A tile whose columns each stand for a run of `like`'s, in the threads that hold that run."""
    runs = like.reshape(tile.shape[0], tile.shape[1], like.shape[1] // tile.shape[1])
    return tile.load(gl.SliceLayout(2, runs.type.layout))


@gluon.jit
def _spread(values: gl.tensor, like: gl.tensor) -> gl.tensor:
    runs = like.reshape(values.shape[0], values.shape[1], like.shape[1] // values.shape[1])
    repeated, _ = gl.broadcast(values[:, :, None], runs)
    return gl.convert_layout(repeated.reshape(like.shape), like.type.layout)


@gluon.jit
def _as_pairs(words: gl.tensor, DTYPE: gl.constexpr) -> gl.tensor:
    """Neighbours hold the same word, whose halves become their values."""
    return gl.inline_asm_elementwise(
        "mov.b32 $0, $1;", "=r,r,r", [words], DTYPE.value, True, pack=2
    )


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
    FORMAT: gl.constexpr,
) -> gl.tensor:
    MANTISSA: gl.constexpr = DTYPE.fp_mantissa_width
    BIAS: gl.constexpr = DTYPE.exponent_bias
    if FORMAT == "BYTES":
        return tile.load(LAYOUT).to(DTYPE)
    else:
        ROWS: gl.constexpr = tile.shape[0]
        DEPTH: gl.constexpr = 2 * tile.shape[1]
        like = gl.zeros([ROWS, DEPTH], tile.dtype, LAYOUT)
        pairs = _spread(_load_runs(tile, like), like).to(gl.uint32)
        if FORMAT == "INT4":
            # The last bits of 2^MANTISSA count ones, so the nibble, offset by 8, goes there.
            OFFSET: gl.constexpr = ((BIAS + MANTISSA) << MANTISSA | 8) * 0x10001
            return _as_pairs(pairs * _TO_HALVES & 0x000F000F ^ OFFSET, DTYPE) - (2.0**MANTISSA + 8)
        else:
            nibbles = pairs * (_TO_HALVES << MANTISSA - 1)
            sizes = nibbles & 0x00070007 << MANTISSA - 1
            signs = _rotated(nibbles, 13 - MANTISSA) & 0x80008000
            return _as_pairs(sizes | signs, DTYPE)


@gluon.constexpr_function
def _lift(dtype: Any) -> float:
    return float(2 ** (dtype.exponent_bias - 1))


@gluon.constexpr_function
def _product_unless_one(dtype: Any, elements: int) -> tuple[str, str]:
    """PTX and its constraints, for all of a thread's values and a factor that they share."""
    count, name = elements // 2, "bf16x2" if dtype.is_bf16() else "f16x2"
    ones = (dtype.exponent_bias << dtype.fp_mantissa_width) * 0x10001
    lines = [
        *(f"mov.b32 ${at}, ${count + at};" for at in range(count)),
        f".reg .pred is_one; setp.eq.b32 is_one, ${2 * count}, {ones}; @is_one bra done;",
        *(f"mul.{name} ${at}, ${at}, ${2 * count};" for at in range(count)),
    ]
    return "{" + "\n".join(lines) + "\ndone:\n}", ",".join(["=r"] * count + ["r"] * 2 * count)


@gluon.jit
def _lifted_and_scaled(tiny: gl.tensor, factors: gl.tensor) -> gl.tensor:
    """A thread whose factors are all below 2 lifts those instead, which cannot overflow."""
    ROWS: gl.constexpr = tiny.shape[0]
    # A thread holds rows 8 apart. From 2 up, and in NaN, the exponent's top bit is set.
    bits = factors.to(gl.int16, bitcast=True).reshape(ROWS // 16, 2, 8, factors.shape[1])
    is_large = gl.reduce_or(gl.reduce_or(bits, 3, keep_dims=True), 1, keep_dims=True) & 0x4000 != 0
    is_large = gl.broadcast(is_large, bits)[0].reshape(factors.shape)
    is_large = gl.convert_layout(is_large, factors.type.layout, assert_trivial=True)
    LIFT: gl.constexpr = _lift(tiny.dtype)
    of_values = _spread(gl.where(is_large, LIFT, 1.0).to(tiny.dtype), tiny)
    ELEMENTS: gl.constexpr = tiny.shape[1] // 2
    CODE: gl.constexpr = _product_unless_one(tiny.dtype, ELEMENTS)
    values = gl.inline_asm_elementwise(
        CODE[0], CODE[1], [tiny, of_values], tiny.dtype, is_pure=True, pack=ELEMENTS
    )
    return values * _spread(factors * gl.where(is_large, 1.0, LIFT).to(tiny.dtype), tiny)


@gluon.jit
def _scaled(
    values: gl.tensor, factors: gl.shared_memory_descriptor, TILE: gl.constexpr
) -> gl.tensor:
    if TILE.a_format == "FP4_E2M1" and _X & 1:
        return _lifted_and_scaled(values, _load_runs(factors, values))
    elif TILE.a_format == "FP4_E2M1":
        return values * _lift(values.dtype) * _spread(_load_runs(factors, values), values)
    else:
        return values * _spread(_load_runs(factors, values), values)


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
    factors: gl.shared_memory_descriptor,
    b: gl.shared_memory_descriptor,
    sums: gl.tensor,
    TILE: gl.constexpr,
) -> gl.tensor:
    """Add one step's products to `sums`, and wait for them."""
    LAYOUT: gl.constexpr = gl.DotOperandLayout(0, sums.type.layout, 2)
    PIECES: gl.constexpr = max(TILE.depth // _PIECE, 1)
    previous = sums  # An operand's registers are in use until its products are done.
    for number in gl.static_range(PIECES):
        values = _decoded(_piece(a, number, PIECES, 1), b.dtype, LAYOUT, TILE.a_format)
        if factors is not None:
            values = _scaled(values, _piece(factors, number, PIECES, 1), TILE)
        elif TILE.a_format == "FP4_E2M1":
            values *= _lift(b.dtype)
        sums = warpgroup_mma(values, _piece(b, number, PIECES, 0), sums, is_async=True)
        if number > 0:
            sums, _ = warpgroup_mma_wait(1, deps=[sums, previous])
        previous = values
    sums, _ = warpgroup_mma_wait(0, deps=[sums, previous])
    return sums
