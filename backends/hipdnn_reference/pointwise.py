"""The primitives of pointwise programs, on torch tensors."""

import math
from typing import Any

import torch

from hipdnn_py.dtypes import DataType
from hipdnn_reference import formats


class TorchMath:
    """A node of type FLOAT computes in float64, and only its result is rounded."""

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

    def rounded(self, value: Any, data_type: DataType) -> Any:
        value = self.cast(value, data_type)
        return value.float() if data_type is DataType.FLOAT else value

    def unfused(self, value: torch.Tensor) -> torch.Tensor:
        """PyTorch rounds every product before it is added to."""
        return value

    def normal_density(self, x: torch.Tensor) -> torch.Tensor:
        return torch.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)

    def fmod(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        """An integer's remainder by 0 is 0 here, where PyTorch would raise."""
        return torch.fmod(a, b if b.is_floating_point() else b.where((b != 0) & (b != -1), 1))
