"""What users pass as a buffer, seen as a plain torch tensor."""

from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from hipdnn_py.errors import ErrorCode, HipdnnError, require


def as_torch(buffer: Any, what: str, code: ErrorCode = ErrorCode.INVALID_VALUE) -> torch.Tensor:
    """A torch view of a torch tensor or a DLPack object."""
    if not isinstance(buffer, torch.Tensor):
        require(
            hasattr(buffer, "__dlpack__") or type(buffer).__name__ == "PyCapsule",
            f"{what} is of type {type(buffer).__name__}; it must be a torch tensor or a DLPack "
            "object",
            code,
        )
        # PyTorch aborts the process on these.
        require(
            min(getattr(buffer, "strides", None) or [0]) >= 0, f"{what} has a negative stride", code
        )
        buffer = from_dlpack(buffer)
    tensor: torch.Tensor = buffer
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_neg():
        raise HipdnnError(code, f"{what} is sparse, nested or lazily negated; it must be plain")
    return tensor
