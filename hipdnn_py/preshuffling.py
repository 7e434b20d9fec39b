"""Reordering 4-bit weights and their scales once, into the order that the kernels read."""

import torch

from hipdnn_py.errors import require
from hipdnn_py.ir.index_maps import Unshuffling

_PACKED_DTYPES = (torch.uint8, torch.int8, torch.float4_e2m1fn_x2)


def preshuffle(values: torch.Tensor, scales: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Copies of both, with the same shapes, for `block_scale_dequantize(is_preshuffled=True)`.

    Args:
        values: The 4-bit weights as bytes, `[..., N, K / 2]`. K must be a multiple of 32.
        scales: Their scales, `[..., N, blocks]`, with or without padding.
    """
    for name, tensor in (("values", values), ("scales", scales)):
        require(isinstance(tensor, torch.Tensor), f"{name} is a {type(tensor)}, and no tensor")
        require(tensor.dim() >= 2, f"{name} has the shape {list(tensor.shape)}; it needs two axes")
    require(
        values.dtype in _PACKED_DTYPES,
        f"values has the type {values.dtype}; 4-bit weights come in one of {_PACKED_DTYPES}",
    )
    require(
        values.stride(-1) == 1 or not values.numel(),
        f"values has the strides {list(values.stride())}; its pairs must lie along the last axis",
    )
    require(
        2 * values.shape[-1] % Unshuffling.RUN == 0,
        f"K is {2 * values.shape[-1]}; it must be a multiple of {Unshuffling.RUN}",
    )
    # A thread loads the scales of a whole K tile at once, so they must be dense along K.
    dense_scales = scales.detach().clone(memory_format=torch.contiguous_format)
    return _shuffled(values.view(torch.uint8)).view(values.dtype), dense_scales


def _shuffled(pairs: torch.Tensor) -> torch.Tensor:
    elements = torch.stack([pairs & 0xF, pairs >> 4], -1)
    runs = elements.reshape(-1, Unshuffling.ROWS, Unshuffling.COLUMNS)
    low, high = runs.mT.reshape(*pairs.shape, 2).unbind(-1)
    return low | high << 4
