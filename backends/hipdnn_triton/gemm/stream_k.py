"""The host's side of Stream-K, which `hopper/pieces.py` explains."""

import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.gemm.scheduler import Exchange
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.runtime.arguments import Pointer, Scratch
from hipdnn_triton.runtime.launch import KeyRecord, Launch

MOST_K_TILES = 2**22  # Of a work tile, so that a place on the line of them fits 32 bits.
_FLAGS_PER_BLOCK = 2  # One for each consumer.
_FLAGS_AT_ONCE = tl.constexpr(512)
# The kernel that resets the flags has no tiles. This gives its launch a key and a count of warps.
_RESETTING = GemmTiling(tier="portable", tile=(1, 1, 1), warps=(4,), stages=1, scheduler="reset")


@triton.jit
def gemm_reset_flags(flags: Address, count: Scalar) -> None:
    """All that ran before it has ended, so the GEMM may start, and wait only to use the flags."""
    early_start.let_next_kernel_start()
    for first in range(0, count, _FLAGS_AT_ONCE):
        indices = first + tl.arange(0, _FLAGS_AT_ONCE)
        tl.store(flags + indices, 0, indices < count)


def prepare_exchange(
    signature: KeyRecord, tiling: GemmTiling, dtype: torch.dtype, target: Target, scratch: Scratch
) -> tuple[Exchange, Launch]:
    """The launch must come right before the GEMM's."""
    (m, n, _), count = tiling.tile, _FLAGS_PER_BLOCK * target.sm_count
    exchange = Exchange(
        sums=Pointer(scratch.reserve((target.sm_count, m, n), dtype)),
        flags=Pointer(scratch.reserve((count,), torch.int32)),
    )
    arguments = {"flags": exchange.flags, "count": count}
    options = {"num_warps": _RESETTING.warps[0]}
    return exchange, Launch(gemm_reset_flags, signature, _RESETTING, 1, arguments, options)
