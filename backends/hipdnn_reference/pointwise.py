"""The primitives of pointwise programs, on torch tensors."""

from typing import Any

import torch

from hipdnn_py.dtypes import TORCH_TYPES, DataType


class TorchMath:
    """FLOAT is widened to float64, like the rest of the reference."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def __getattr__(self, primitive: str) -> Any:
        return getattr(torch, primitive)

    def where(self, condition: torch.Tensor, a: Any, b: Any) -> torch.Tensor:
        a, b = (self.cast(x, DataType.FLOAT) if isinstance(x, float) else x for x in (a, b))
        return torch.where(condition, a, b)

    def cast(self, value: Any, data_type: DataType) -> torch.Tensor:
        wanted = torch.float64 if data_type is DataType.FLOAT else TORCH_TYPES[data_type]
        if isinstance(value, torch.Tensor):
            return value.to(wanted)
        exact = torch.float64 if isinstance(value, float) else torch.int64
        return torch.full((), value, dtype=exact, device=self._device).to(wanted)
