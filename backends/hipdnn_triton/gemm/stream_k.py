"""The host's side of Stream-K, which `hopper/pieces.py` explains."""

import torch

from hipdnn_py.dispatch.target import Target
from hipdnn_triton.common import counters
from hipdnn_triton.gemm.scheduler import Exchange
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.runtime.arguments import Pointer, Scratch
from hipdnn_triton.runtime.launch import KeyRecord, Launch

MOST_K_TILES = 2**22  # Of a work tile, so that a place on the line of them fits 32 bits.
_FLAGS_PER_BLOCK = 2  # One for each consumer.
# The kernel that resets the flags has no tiles. This gives its launch a key and a count of warps.
_RESETTING = GemmTiling(
    tier="portable", tile=(1, 1, 1), warps=(counters.WARPS,), stages=1, scheduler="reset"
)


def prepare_exchange(
    signature: KeyRecord, tiling: GemmTiling, dtype: torch.dtype, target: Target, scratch: Scratch
) -> tuple[Exchange, Launch]:
    """The launch must come right before the GEMM's."""
    (m, n, _), count = tiling.tile, _FLAGS_PER_BLOCK * target.sm_count
    exchange = Exchange(
        sums=Pointer(scratch.reserve((target.sm_count, m, n), dtype)),
        flags=Pointer(scratch.reserve((count,), torch.int32)),
    )
    arguments = {"counters": exchange.flags, "count": count}
    options = {"num_warps": counters.WARPS}
    return exchange, Launch(counters.reset_counters, signature, _RESETTING, 1, arguments, options)
