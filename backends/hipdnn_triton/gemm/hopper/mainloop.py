"""A consumer's loop along K, which both schedules run for each work tile.

For each K tile it waits until the stage is full, runs wgmma on it, and releases the stage to the
producer. The kinds of operand differ in how soon the stage can be released.

Triton's tensors are a power of two wide. A tile of another width, such as 160, has a *tail*: its
last columns have their own accumulator and wgmma. The result is then a pair of accumulators.

In a grouped convolution, each group of a tile has its own accumulator and wgmma, until the end.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    mbarrier,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.common import products
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.hopper.registers import side_by_side
from hipdnn_triton.gemm.hopper import mixed_input
from hipdnn_triton.gemm.hopper.scales import ScaleStorage
from hipdnn_triton.gemm.hopper.storage import SharedStorage, a_tile


@gluon.constexpr_function
def accumulator_layout(columns: int, operand_bits: int) -> gl.NVMMADistributedLayout:
    widest = 256 if operand_bits == 16 else 128  # Triton has no int8 wgmma of 256 columns.
    return gl.NVMMADistributedLayout(
        version=[3, 0],
        warps_per_cta=[4, 1],
        instr_shape=[16, min(columns, widest), 256 // operand_bits],
    )


@gluon.constexpr_function
def _count_groups(config: gl.constexpr) -> int:
    return config.tile_n // config.diagonal_block if config.diagonal_block else 1


@gluon.jit
def _zeros(storage: SharedStorage, COLUMNS: gl.constexpr, CONFIG: gl.constexpr) -> Tile:
    LAYOUT: gl.constexpr = accumulator_layout(COLUMNS, storage.b.dtype.primitive_bitwidth)
    return gl.zeros([CONFIG.consumer_m, COLUMNS], CONFIG.accumulator_type, LAYOUT)


@gluon.jit
def _untransposed(
    tile: gl.shared_memory_descriptor, TRANSPOSED: gl.constexpr
) -> gl.shared_memory_descriptor:
    """A view, through which wgmma reads the tile in place."""
    if TRANSPOSED:
        return tile.permute((1, 0))
    else:
        return tile


@gluon.jit
def _loaded_tiles(
    storage: SharedStorage, count: Scalar, MEMBER: gl.constexpr, CONFIG: gl.constexpr
) -> gl.tuple:
    """Waits for a stage, and gives its tiles of A and B."""
    pipeline.wait_until_full(storage.ring, count)
    stage = pipeline.slot_index(storage.b, count)
    a = _untransposed(a_tile(storage, stage, MEMBER, CONFIG), CONFIG.a_is_transposed)
    return a, _untransposed(storage.b.index(stage), CONFIG.b_is_transposed)


@gluon.jit
def _product_in_parts(
    a_high: gl.shared_memory_descriptor,
    b_high: gl.shared_memory_descriptor,
    like: Tile,
    storage: SharedStorage,
    count: Scalar,
    MEMBER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Tile:
    """As `products.dot_in_parts`. The next two stages have the middle and the low parts."""
    a_middle, b_middle = _loaded_tiles(storage, count + 1, MEMBER, CONFIG)
    a_low, b_low = _loaded_tiles(storage, count + 2, MEMBER, CONFIG)
    rest = warpgroup_mma(a_low, b_high, gl.zeros_like(like), use_acc=False, is_async=True)
    rest = warpgroup_mma(a_high, b_low, rest, is_async=True)
    rest = warpgroup_mma(a_middle, b_middle, rest, is_async=True)
    rest = warpgroup_mma(a_middle, b_high, rest, is_async=True)
    rest = warpgroup_mma(a_high, b_middle, rest, is_async=True)
    rest = warpgroup_mma_wait(0, deps=[rest])
    product = warpgroup_mma(a_high, b_high, products.finite_or_zero(rest))
    for part in gl.static_range(products.PARTS):
        pipeline.release(storage.ring, count + part)
    return product


@gluon.jit
def _start_by_group(
    a: gl.shared_memory_descriptor,
    blocks: gl.shared_memory_descriptor,
    accumulators: gl.tuple,
    CONFIG: gl.constexpr,
) -> gl.tuple:
    """`blocks` has those of B's diagonal, one below the other."""
    SIZE: gl.constexpr = CONFIG.diagonal_block
    in_flight: gl.tuple = ()
    for group in gl.static_range(len(accumulators)):
        own_a = a.slice(group * SIZE, SIZE, dim=1)
        own_b = _untransposed(blocks.slice(group * SIZE, SIZE), CONFIG.b_is_transposed)
        in_flight = in_flight + (warpgroup_mma(own_a, own_b, accumulators[group], is_async=True),)
    return in_flight


@gluon.jit
def _joined(accumulators: gl.tuple) -> Tile:
    if len(accumulators) == 1:
        return accumulators[0]
    else:
        HALF: gl.constexpr = len(accumulators) // 2
        left, right = _joined(accumulators[:HALF]), _joined(accumulators[HALF:])
        return side_by_side(left, right, accumulator_layout(2 * left.shape[1], 16))


@gluon.jit
def issue(
    storage: SharedStorage,
    scale_storage: ScaleStorage,
    start: Scalar,
    end: Scalar,
    MEMBER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Tile:
    """Multiplies the K tiles with these counts. The accumulator is ready only after `drain`."""
    accumulator = _zeros(storage, CONFIG.tile_n - CONFIG.tail_n, CONFIG)
    if CONFIG.tail_n:
        accumulator = accumulator, _zeros(storage, CONFIG.tail_n, CONFIG)
    GROUPS: gl.constexpr = _count_groups(CONFIG)
    if GROUPS > 1:
        accumulator = ()
        for _group in gl.static_range(GROUPS):
            accumulator = accumulator + (_zeros(storage, CONFIG.diagonal_block, CONFIG),)
    # Triton 3.6 would lose the caller's updates of `start` if it were only a bound of this loop.
    for done in range(0, end - start, products.PARTS if CONFIG.is_in_parts else 1):
        count, has_previous = start + done, done > 0
        a, b = _loaded_tiles(storage, count, MEMBER, CONFIG)
        if CONFIG.is_in_parts:
            accumulator += _product_in_parts(a, b, accumulator, storage, count, MEMBER, CONFIG)
        elif CONFIG.narrow_format != "":
            stage = pipeline.slot_index(storage.b, count)
            accumulator = mixed_input.multiply_add(
                a, b, accumulator, scale_storage, stage, MEMBER, CONFIG
            )
            pipeline.release(storage.ring, count)
        elif CONFIG.is_fp8:
            # Tensor cores keep only about 14 bits of a sum of FP8 products. So each K tile starts
            # from zero, and is added in float32. CUTLASS calls this promotion.
            partial = warpgroup_mma(a, b, gl.zeros_like(accumulator), use_acc=False)
            pipeline.release(storage.ring, count)
            accumulator += partial
        else:
            # This wgmma stays in flight, so it is the previous stage that becomes free.
            if CONFIG.tail_n:
                tail = _untransposed(slot_at(storage.b_tail, count), CONFIG.b_is_transposed)
                in_flight = warpgroup_mma(a, b, accumulator[0], is_async=True)
                tail_in_flight = warpgroup_mma(a, tail, accumulator[1], is_async=True)
                accumulator = warpgroup_mma_wait(2, deps=[in_flight, tail_in_flight])
            elif GROUPS > 1:
                in_flight = _start_by_group(a, slot_at(storage.b, count), accumulator, CONFIG)
                accumulator = warpgroup_mma_wait(GROUPS, deps=in_flight)
            else:
                in_flight = warpgroup_mma(a, b, accumulator, is_async=True)
                accumulator = warpgroup_mma_wait(1, deps=[in_flight])
            mbarrier.arrive(slot_at(storage.ring.empty, count - 1), pred=has_previous)
    return accumulator


@gluon.jit
def drain(
    accumulator: Tile, storage: SharedStorage, start: Scalar, end: Scalar, CONFIG: gl.constexpr
) -> Tile:
    """Waits for the wgmma that `issue` left in flight, if any, and releases its stage."""
    if CONFIG.narrow_format == "" and not CONFIG.is_fp8 and not CONFIG.is_in_parts:
        if _count_groups(CONFIG) > 1:
            accumulator = _joined(warpgroup_mma_wait(0, deps=accumulator))
        else:
            in_flight = accumulator if CONFIG.tail_n else (accumulator,)
            accumulator = warpgroup_mma_wait(0, deps=in_flight)
        mbarrier.arrive(slot_at(storage.ring.empty, end - 1), pred=end > start)
    return accumulator
