"""Zeroing the counters or flags through which the blocks of the next kernel share its work."""

import triton
import triton.language as tl

from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar

WARPS = 4
_AT_ONCE = tl.constexpr(512)


@triton.jit
def reset_counters(counters: Address, count: Scalar) -> None:
    """All that ran before it has ended, so the next kernel may start, and wait only to use them."""
    early_start.let_next_kernel_start()
    for first in range(0, count, _AT_ONCE):
        indices = first + tl.arange(0, _AT_ONCE)
        tl.store(counters + indices, 0, indices < count)
