"""The product of float32 tiles in parts, which graphs use only on Hopper."""

import torch
import triton
import triton.language as tl

from hipdnn_triton.common.products import dot_in_parts


@triton.jit
def _kernel(a, b, c):
    offsets = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tl.store(c + offsets, dot_in_parts(tl.load(a + offsets), tl.load(b + offsets)))


def in_parts(a, b):
    """Of two 64 x 64 matrices."""
    _kernel[(1,)](a.contiguous(), b.contiguous(), c := torch.empty(64, 64, device=a.device))
    return c
