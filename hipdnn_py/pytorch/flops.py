"""What `FlopCounterMode` counts for our ops. As for PyTorch's, masks do not lower the count."""

import torch

from hipdnn_py.common.torch_internals import active_flop_formulas


def _products(q: torch.Tensor, k: torch.Tensor) -> int:
    return 2 * q.shape[0] * q.shape[1] * q.shape[2] * k.shape[2]


def _forward(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *_: object, **__: object) -> int:
    return _products(q, k) * (q.shape[3] + v.shape[3])


def _backward(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *_: object, **__: object) -> int:
    """The scores, dQ and dK each take a product over Q's head dim, and dP and dV over V's."""
    return _products(q, k) * (3 * q.shape[3] + 2 * v.shape[3])


def _grouped(a: torch.Tensor, b: torch.Tensor, *_: object, **__: object) -> int:
    return 2 * a.shape[0] * a.shape[1] * b.shape[-1]


def tell_active_counters() -> None:
    """PyTorch's way to register a formula would import Triton as this package is imported."""
    if not torch.compiler.is_compiling():
        for formulas in active_flop_formulas():
            formulas.setdefault(torch.ops.hipdnn.attention, _forward)
            formulas.setdefault(torch.ops.hipdnn.attention_backward, _backward)
            formulas.setdefault(torch.ops.hipdnn.grouped_mm, _grouped)
