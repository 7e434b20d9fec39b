"""How the tensors that a region gets lie in memory, which may differ from PyTorch's trace."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.fx import Node

from hipdnn_py.common.buffers import require_address
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes import Dims, Sizes
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.passes.fusion.operands import ROW_UNIT
from hipdnn_py.pytorch.compiler.nodes import tensor_of
from hipdnn_py.pytorch.compiler.symbols import values_at


class InputLayout(NamedTuple):
    """All that a build depends on of one input, beside the sizes."""

    order: tuple[int, ...] | None  # The rank of each stride. None if they are those of the trace.
    alignment: int
    is_copied: bool = False  # Into a dense tensor of that order, since it is not one.
    row_unit: int = 1  # Its rows are padded to a multiple of this.


Layouts = tuple[InputLayout, ...]


def layout_of(node: Node, tensor: torch.Tensor, sizes: Sizes) -> InputLayout:
    if tensor.numel():
        require_address(tensor, f"tensor {node.name!r} of the compiled graph")
    alignment = layout.largest_unit(tensor.data_ptr(), FULL_ALIGNMENT)
    if has_strides(tensor, values_at(tensor_of(node).stride(), sizes)):
        return InputLayout(None, alignment)
    order = tuple(sorted(tensor.stride()).index(stride) for stride in tensor.stride())
    for row_unit in (1, ROW_UNIT):
        if has_strides(tensor, tuple(layout.packed_like(tensor.shape, order, row_unit))):
            return InputLayout(order, alignment, row_unit=row_unit)
    return InputLayout(order, FULL_ALIGNMENT, is_copied=True)


def has_strides(tensor: torch.Tensor, strides: Dims) -> bool:
    """Or others that reach the same elements."""
    own, given = (layout.effective_strides(tensor.shape, one) for one in (tensor.stride(), strides))
    return own == given or not tensor.numel()


def dense_in_order(tensor: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    """With axes that rank as in the strides `order`. It is copied only if it must be."""
    strides = tuple(layout.packed_like(tensor.shape, order))
    if has_strides(tensor, strides):
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)
