"""The primitives of pointwise programs, on torch tensors."""

from typing import Any

import torch

from hipdnn_py.dtypes import DataType
from hipdnn_reference import formats


class TorchMath:
    """FLOAT is widened to float64, like the rest of the reference."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def __getattr__(self, primitive: str) -> Any:
        return getattr(torch, primitive, None) or getattr(torch.special, primitive)

    def where(self, condition: torch.Tensor, a: Any, b: Any) -> torch.Tensor:
        a, b = (self.cast(x, DataType.FLOAT) if isinstance(x, float) else x for x in (a, b))
        return torch.where(condition, a, b)

    def cast(self, value: Any, data_type: DataType) -> Any:
        if not isinstance(value, torch.Tensor):
            exact = torch.float64 if isinstance(value, float) else torch.int64
            value = torch.full((), value, dtype=exact, device=self._device)
        if data_type is DataType.FLOAT:
            return value.to(torch.float64)
        return formats.rounded(value, data_type)

    def fmod(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        """An integer's remainder by 0 is undefined, and PyTorch would raise."""
        return torch.fmod(a, b if b.is_floating_point() else b.where(b != 0, 1))
