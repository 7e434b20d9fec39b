"""What users pass as a buffer, seen as a plain torch tensor."""

import sys
from typing import TYPE_CHECKING, TypeGuard

import torch
from torch.utils.dlpack import from_dlpack

from hipdnn_py.common import torch_internals
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.ir import layout

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)
_CODE = ErrorCode.INVALID_VARIANT_PACK


def as_torch(buffer: object, what: str, code: ErrorCode = ErrorCode.INVALID_VALUE) -> torch.Tensor:
    """A torch tensor or a DLPack object, as a torch tensor that tells its type and layout."""
    tensor = buffer if isinstance(buffer, torch.Tensor) else _from_dlpack(buffer, what, code)
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_neg():
        refuse(f"{what} is sparse, nested or lazily negated; it must be plain", code)
    return tensor


def as_memory(buffer: object, what: str, *, is_written: bool = False) -> torch.Tensor:
    """The same, as a tensor whose values lie at its address, for a kernel to read or write."""
    tensor = as_torch(buffer, what, _CODE)
    if type(tensor) not in PLAIN_CLASSES:
        return _unwrapped(tensor, what, is_written)
    if is_written and tensor is not buffer and tensor.is_cpu and _is_read_only(buffer):
        refuse(f"{what} is read-only, and the graph writes to it", _CODE)
    return tensor


def require_address(tensor: torch.Tensor, what: str) -> None:
    """A tensor has none once its storage is freed, or if it is one of autograd's lazy zeros."""
    if not tensor.data_ptr() and tensor.numel():
        refuse(f"{what} has no memory on {tensor.device}", _CODE)


def span_bytes(buffer: torch.Tensor) -> int:
    """From its first byte to its last, gaps included."""
    return layout.span(buffer.shape, buffer.stride()) * buffer.itemsize


def mark_written(buffer: object) -> None:
    """Autograd then refuses a backward pass that needs the old values."""
    if isinstance(buffer, torch.Tensor):
        torch_internals.increment_versions((buffer,))


def is_dtensor(tensor: object) -> "TypeGuard[DTensor]":
    # The module is slow to import, and absent from some builds.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(tensor, module.DTensor)


def overrides_ops(kind: type[torch.Tensor]) -> bool:
    """Such a subclass sees every op, custom ones too, and computes or refuses it."""
    return kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def overrides_functions(kind: type[torch.Tensor]) -> bool:
    """Such a subclass can mean something else to a function that it knows than its memory says."""
    owner = next(base for base in kind.__mro__ if "__torch_function__" in vars(base))
    is_turned_off = kind.__torch_function__ is torch.nn.Parameter.__torch_function__
    return owner is not torch.Tensor and not is_turned_off


def unknown_subclass(tensor: torch.Tensor, what: str) -> str:
    """The message that refuses one."""
    return (
        f"{what} is a {type(tensor).__name__}, a tensor subclass whose memory may not hold its "
        "values; pass a plain torch.Tensor"
    )


def _from_dlpack(buffer: object, what: str, code: ErrorCode) -> torch.Tensor:
    is_capsule = type(buffer).__name__ == "PyCapsule"
    require(
        is_capsule or hasattr(buffer, "__dlpack__"),
        f"{what} is of type {type(buffer).__name__}; it must be a torch tensor or a DLPack object",
        code,
    )
    require(
        not (is_capsule and "used_dltensor" in repr(buffer)),
        f"{what} is a DLPack capsule that has been used; each works only once",
        code,
    )
    # PyTorch aborts the process on these.
    require(
        min(getattr(buffer, "strides", None) or [0]) >= 0, f"{what} has a negative stride", code
    )
    return from_dlpack(buffer)


def _is_read_only(buffer: object) -> bool:
    """PyTorch drops DLPack's read-only flag. An export in the format that has none must fail."""
    if not hasattr(buffer, "__dlpack__"):
        return False
    try:
        buffer.__dlpack__()
    except BufferError:
        return True
    return False


def _unwrapped(tensor: torch.Tensor, what: str, is_written: bool) -> torch.Tensor:
    inner = tensor
    if is_dtensor(tensor):
        inner = _whole(tensor, what, is_written)
    inner = torch_internals.waited_for(inner)
    if inner is not tensor:
        return as_memory(inner, what, is_written=is_written)
    if overrides_ops(type(tensor)) or overrides_functions(type(tensor)):
        refuse(unknown_subclass(tensor, what), _CODE)
    return tensor


def _whole(tensor: "DTensor", what: str, is_written: bool) -> torch.Tensor:
    """A DTensor stands for all of its shards, as its dims do."""
    mesh = tensor.device_mesh
    placements = enumerate(tensor.placements)
    if all(placement.is_replicate() or mesh.size(dim) == 1 for dim, placement in placements):
        return tensor.to_local()
    require(
        not is_written,
        f"{what} is a DTensor placed as {list(tensor.placements)}; one that the graph writes must "
        "be replicated",
        _CODE,
    )
    return tensor.full_tensor()
