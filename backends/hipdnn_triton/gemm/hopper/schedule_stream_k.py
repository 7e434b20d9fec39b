"""The Stream-K schedule: the cooperative one, with the shares of work that `pieces.py` explains.

A block whose piece stops short of K's end stores its sums in scratch memory, and sets a flag. The
block that has the end adds them to its own, always in the same order, and runs the epilogue. It
waits only for blocks with lower numbers, which the GPU starts first.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.compat import warpgroup_barrier
from hipdnn_triton.common.hopper.pipeline import CONSUMERS
from hipdnn_triton.gemm.hopper import mainloop
from hipdnn_triton.gemm.hopper.epilogue import (
    Epilogue,
    StagedTensors,
    run_epilogue,
    start_loading_inputs,
)
from hipdnn_triton.gemm.hopper.pieces import piece_at, shares_of
from hipdnn_triton.gemm.hopper.storage import SharedStorage
from hipdnn_triton.gemm.scheduler import Exchange, TileScheduler

_RUN = gl.constexpr(8)  # The neighbouring columns that four neighbouring threads hold.


@gluon.jit
def run(
    epilogue: Epilogue,
    tensors: StagedTensors,
    staging: gl.shared_memory_descriptor,
    storage: SharedStorage,
    scheduler: TileScheduler,
    own_pieces: Scalar,
    CONSUMER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    block, loaded = gl.program_id(0), storage.inputs_loaded.index(CONSUMER)
    start, phase = 0, 0
    for number in range(own_pieces):
        work, k_tiles = piece_at(scheduler, number, CONFIG)
        has_end = work.first_k_tile + k_tiles == scheduler.k_tiles
        first_row = work.first_row + CONSUMER * CONFIG.consumer_m
        if CONFIG.staged_inputs:  # noqa: SIM102 - a constant.
            if has_end:
                start_loading_inputs(epilogue, tensors, staging, loaded, work, first_row, CONFIG)
        end = start + k_tiles
        accumulator = mainloop.issue(storage, None, start, end, CONSUMER, CONFIG)
        accumulator = mainloop.drain(accumulator, storage, start, end, CONFIG)
        start = end

        early_start.wait_for_kernel_before()  # It resets the flags.
        if has_end:
            length = shares_of(scheduler).length
            for other in range(block - (work.first_k_tile + length - 1) // length, block):
                accumulator += _received(accumulator, scheduler.exchange, other, CONSUMER)
            if CONFIG.staged_inputs:
                mbarrier.wait(loaded, phase)
                phase ^= 1
            run_epilogue(accumulator, epilogue, None, 0, tensors, staging, work, first_row, CONFIG)
        else:
            _send(accumulator, scheduler.exchange, block, CONSUMER)


@gluon.jit
def _send(sums: Tile, exchange: Exchange, block: Scalar, CONSUMER: gl.constexpr) -> None:
    slot = block * CONSUMERS + CONSUMER
    gl.store(_pointers(sums, exchange, slot), sums)
    warpgroup_barrier()
    gl.atomic_xchg(exchange.flags + slot, 1, sem="release")


@gluon.jit
def _received(like: Tile, exchange: Exchange, block: Scalar, CONSUMER: gl.constexpr) -> Tile:
    slot = block * CONSUMERS + CONSUMER
    is_sent = 0
    while is_sent == 0:
        is_sent = gl.atomic_add(exchange.flags + slot, 0, sem="acquire")
    return gl.load(_pointers(like, exchange, slot), cache_modifier=".cg")


@gluon.jit
def _pointers(like: Tile, exchange: Exchange, slot: Scalar) -> Tile:
    """In this order, what a warp moves at once is contiguous."""
    ROWS: gl.constexpr = like.shape[0]
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, like.type.layout))[:, None]
    columns = gl.arange(0, like.shape[1], gl.SliceLayout(0, like.type.layout))[None, :]
    offsets = columns // _RUN * (ROWS * _RUN) + rows * _RUN + columns % _RUN
    return exchange.sums + slot * like.numel + offsets
