"""Attention within a neighbourhood of an image, with a learned bias for each offset."""

import torch
from torch.nn import functional

from hipdnn_py.pytorch import flex_attention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIDE, REACH, HEADS = 24, 3, 2

q, k, v = torch.randn(3, 1, HEADS, SIDE * SIDE, 32, device=DEVICE)
table = torch.randn(HEADS, 2 * SIDE, 2 * SIDE, device=DEVICE, requires_grad=True)


def offsets(query: torch.Tensor, key: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return query // SIDE - key // SIDE, query % SIDE - key % SIDE


def is_near(batch: object, head: object, query: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
    down, across = offsets(query, key)
    return (down.abs() <= REACH) & (across.abs() <= REACH)


def with_bias(
    score: torch.Tensor, batch: object, head: object, query: torch.Tensor, key: torch.Tensor
) -> torch.Tensor:
    down, across = offsets(query, key)
    return score + table[head, down, across]


o = flex_attention(q, k, v, with_bias, mask_mod=is_near)
(found,) = torch.autograd.grad(o.square().sum(), table)

# The same functions also work on whole tensors of indices.
pixels = torch.arange(SIDE * SIDE, device=DEVICE)
indices = None, slice(None), pixels[:, None], pixels
bias = with_bias(torch.zeros(()), *indices).masked_fill(~is_near(*indices), -torch.inf)
o = functional.scaled_dot_product_attention(q, k, v, bias)
(expected,) = torch.autograd.grad(o.square().sum(), table)

error = float((found - expected).norm() / expected.norm())
assert error < 1e-4
print(f"Relative error: {error:.1e}")
