"""A script's buffer, seen as the tensor that the script declared.

cuDNN takes only an address. A torch tensor also tells its type and its extent, so we check those.
The results do not own their memory, so that remembering them keeps nothing alive.
"""

from collections.abc import Sequence

import torch

from hipdnn_py.common.buffers import as_torch, span_bytes
from hipdnn_py.common.torch_internals import bytes_at
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.runtime.pack import MAX_RAGGED_SPAN

Buffer = torch.Tensor | int | None  # A plain tensor, an address, or left out of the pack.
Axis = tuple[int, int]  # A stride in bytes, and a size.

_CODE = ErrorCode.INVALID_VARIANT_PACK
_BYTES = (torch.uint8, torch.int8)
# Our graph declares bytes for 4-bit values, and for tiled E8M0 scales that it writes.
_STORED_AS_BYTES = (torch.float4_e2m1fn_x2, torch.float8_e8m0fnu)


def label_of(spec: TensorSpec) -> str:
    return f"tensor {spec.name!r} (uid {spec.uid})"


def as_declared(spec: TensorSpec, buffer: Buffer, device: torch.device) -> torch.Tensor:
    """A ragged tensor becomes one row of all the elements that it may use."""
    label, stored, item_bytes = label_of(spec), spec.stored, spec.torch_type.itemsize
    address = _address_of(buffer, label, device)
    size = MAX_RAGGED_SPAN * item_bytes if spec.ragged_offset else spec.span_bytes
    if isinstance(buffer, torch.Tensor):
        _check_type(buffer, spec)
        if spec.ragged_offset:
            size = min(size, span_bytes(buffer))
        else:
            _check_extent(buffer, label, stored.dims, stored.strides, item_bytes)
    require(address > 0 or size == 0, f"{label} has the address {address}", _CODE)
    require(
        address % item_bytes == 0,
        f"{label} does not start on a multiple of {item_bytes} bytes",
        _CODE,
    )
    elements = bytes_at(address, size - size % item_bytes, device).view(spec.torch_type)
    return elements if spec.ragged_offset else spec.seen_in(elements)


def as_workspace(buffer: Buffer, size: int, device: torch.device) -> torch.Tensor:
    address = _address_of(buffer, "the workspace", device)
    if isinstance(buffer, torch.Tensor):
        _check_extent(buffer, "the workspace", [size], [1], 1)
    require(address > 0, f"the workspace has the address {address}", _CODE)
    return bytes_at(address, size, device)


def _address_of(buffer: Buffer, label: str, device: torch.device) -> int:
    if buffer is None:
        refuse(f"{label} is missing from the pack", _CODE)
    if isinstance(buffer, int):
        return buffer
    found = as_torch(buffer, label, _CODE).device
    require(found == device, f"{label} is on {found}; it must be on {device}", _CODE)
    return buffer.data_ptr()


def _check_type(buffer: torch.Tensor, spec: TensorSpec) -> None:
    allowed = [spec.torch_type, *_BYTES]
    if spec.torch_type is torch.uint8:
        allowed += _STORED_AS_BYTES
    require(
        buffer.dtype in allowed,
        f"{label_of(spec)} has type {buffer.dtype}; it was declared as {spec.data_type.name}. "
        "To pass its bytes as they are, view it as torch.uint8",
        _CODE,
    )


def _check_extent(
    buffer: torch.Tensor, label: str, dims: Sequence[int], strides: Sequence[int], item_bytes: int
) -> None:
    """Every byte of the declared tensor must be one of the buffer's, in whatever order."""
    room, needed = span_bytes(buffer), layout.span(dims, strides) * item_bytes
    require(room >= needed, f"{label} has room for {room} bytes; it needs {needed}", _CODE)
    own = _axes(buffer.shape, buffer.stride(), buffer.itemsize)
    require(
        _lies_within(_axes(dims, strides, item_bytes), _merged(own)),
        f"{label} has dims {list(buffer.shape)} and strides {list(buffer.stride())}; the declared "
        f"dims {list(dims)} and strides {list(strides)} reach the gaps between its elements",
        _CODE,
    )


def _axes(dims: Sequence[int], strides: Sequence[int], item_bytes: int) -> list[Axis]:
    """From the smallest stride up. The bytes of one element are an axis too."""
    pairs = zip(strides, dims, strict=True)
    moving = [(stride * item_bytes, size) for stride, size in pairs if stride and size > 1]
    return [(1, item_bytes), *sorted(moving)]


def _merged(axes: Sequence[Axis]) -> list[Axis]:
    """The same bytes, with each axis that leaves no gap joined to the one inside it."""
    merged = [axes[0]]
    for stride, size in axes[1:]:
        inner_stride, inner_size = merged[-1]
        steps, remainder = divmod(stride, inner_stride)
        if remainder == 0 and steps <= inner_size:
            merged[-1] = inner_stride, inner_size + (size - 1) * steps
        else:
            merged.append((stride, size))
    return merged


def _lies_within(axes: Sequence[Axis], outer: Sequence[Axis]) -> bool:
    """Says each stride in steps along the axes of `outer`, and sees if the steps stay inside."""
    last_index = [0] * len(outer)
    for stride, size in axes:
        remainder = stride
        for at in reversed(range(len(outer))):
            steps, remainder = divmod(remainder, outer[at][0])
            last_index[at] += (size - 1) * steps
    return all(index < size for index, (_, size) in zip(last_index, outer, strict=True))
