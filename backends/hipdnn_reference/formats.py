"""Rounding to each type, and the bytes of the 4-bit ones."""

import torch

from hipdnn_py.dtypes import FP8_TYPES, INTEGER_TYPES, LARGEST, TORCH_TYPES, DataType
from hipdnn_py.ir.values import TensorSpec

_E2M1 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
_BY_NIBBLE = {
    DataType.FP4_E2M1: (*_E2M1, *(-value for value in _E2M1)),
    DataType.INT4: (*range(8), *range(-8, 0)),
}


def rounded(values: torch.Tensor, data_type: DataType) -> torch.Tensor:
    """FP8 and integers saturate. An FP8 result comes as float32, which PyTorch can compute in."""
    dtype = TORCH_TYPES[data_type]
    if data_type in FP8_TYPES:
        values, largest = values.float(), LARGEST[data_type]
        keeps_infinity = values.isinf() & (data_type is DataType.FP8_E5M2)
        return values.where(keeps_infinity, values.clamp(-largest, largest)).to(dtype).float()
    if data_type in INTEGER_TYPES and values.is_floating_point():
        limits, values = torch.iinfo(dtype), values.double().nan_to_num()
        is_above = values >= limits.max
        return (
            values.where(~is_above, 0).clamp(min=limits.min).to(dtype).where(~is_above, limits.max)
        )
    return values.to(dtype)


def load(tensor: TensorSpec, buffer: torch.Tensor) -> torch.Tensor:
    """A copy, with one element for each of the tensor's."""
    stored, axis = tensor.seen_in(buffer), tensor.packed_axis
    if tensor.data_type not in _BY_NIBBLE:
        return (
            stored.float()
            if stored.is_floating_point() and stored.itemsize == 1
            else stored.clone()
        )
    assert axis is not None
    nibbles = torch.stack([stored & 15, stored >> 4], axis + 1).flatten(axis, axis + 1)
    table = torch.tensor(_BY_NIBBLE[tensor.data_type], device=buffer.device)
    return table[nibbles.narrow(axis, 0, tensor.dims[axis]).long()]


def store_nearest(tensor: TensorSpec, buffer: torch.Tensor, values: torch.Tensor) -> None:
    """Ties go to even, and what is too large to the largest value."""
    data_type, axis = tensor.data_type, tensor.packed_axis
    values = values.clamp(-LARGEST[data_type], LARGEST[data_type])
    if axis is None:
        buffer.copy_(values if data_type in FP8_TYPES else values.round())
        return
    if data_type is DataType.INT4:
        nibbles = values.round().long() & 15
    else:
        sizes = values.abs()
        in_steps = torch.where(
            sizes < 2, 2 * sizes, torch.where(sizes < 4, sizes, sizes / 2)
        ).round()
        nibbles = (in_steps + 2 * (sizes >= 2) + 2 * (sizes >= 4) + 8 * values.signbit()).long()
    rows = torch.nn.functional.pad(nibbles.movedim(axis, -1), (0, tensor.dims[axis] % 2))
    buffer.copy_((rows[..., ::2] | rows[..., 1::2] << 4).movedim(-1, axis))
