"""What `FlopCounterMode` counts for attention. As for PyTorch's, masks do not lower the count."""

import torch
from torch.utils import flop_counter


def _forward(q: torch.Size, k: torch.Size, v: torch.Size, *_: object, **__: object) -> int:
    return 2 * q[0] * q[1] * q[2] * k[2] * (q[3] + v[3])


def _backward(q: torch.Size, k: torch.Size, v: torch.Size, *_: object, **__: object) -> int:
    """The scores, dQ and dK each take a product over Q's head dim, and dP and dV over V's."""
    return 2 * q[0] * q[1] * q[2] * k[2] * (3 * q[3] + 2 * v[3])


def register() -> None:
    flop_counter.register_flop_formula(torch.ops.hipdnn.attention)(_forward)
    flop_counter.register_flop_formula(torch.ops.hipdnn.attention_backward)(_backward)
