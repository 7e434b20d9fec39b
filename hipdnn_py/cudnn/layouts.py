"""cuDNN's conventions for strides, and its two ways of seeing the same memory anew."""

import math
from collections.abc import Sequence

from hipdnn_py.cudnn.enums import tensor_reordering
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.tensors import Layout, tensor
from hipdnn_py.cudnn.translation import Translation
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir import layout
from hipdnn_py.tensor import TensorAttributes

# A tile of `F8_128x4` is stored as [row % 32, row // 32, block].
_ROWS, _ROW_GROUPS, _BLOCKS = 32, 4, 4


def channels_last(dims: Sequence[int]) -> list[int]:
    return layout.packed_like(dims, [-1 if axis == 1 else 0 for axis in range(len(dims))])


def of_pointwise(operands: Sequence[Layout], dims: Sequence[int]) -> Sequence[int]:
    """The last operand's that has these dims, or else dense in the first one's order."""
    for operand in reversed(operands):
        if list(operand.dim) == list(dims):
            return operand.stride
    first = operands[0].stride
    order = [*sorted(range(len(first)), key=first.__getitem__), *range(len(first), len(dims))]
    return layout.packed_like(dims, [*map(order.index, range(len(dims)))])


def dense_along(axis: int | None, strides: Sequence[int], dims: Sequence[int]) -> list[int]:
    """The order of `strides`, rotated until `axis` is the fastest."""
    order = _slowest_first(Layout(dims, strides))[::-1]
    turns = 0 if axis is None else order.index(axis % len(dims))
    ranks = [(order.index(one) - turns) % len(dims) for one in range(len(dims))]
    return layout.packed_like(dims, ranks)


def _slowest_first(given: Layout) -> list[int]:
    return sorted(range(len(given.dim)), key=lambda axis: -given.stride[axis])


def _runs(given: Layout) -> list[tuple[int, int]]:
    """The sizes and strides of the memory that it covers, with adjoining axes merged."""
    runs: list[tuple[int, int]] = []
    for axis in _slowest_first(given):
        size, stride = given.dim[axis], given.stride[axis]
        if size > 1:
            outer = runs.pop()[0] if runs and runs[-1][1] == size * stride else 1
            runs.append((outer * size, stride))
    return runs


def add_view_only_reshape(to: Translation, name: str, x: tensor, y: tensor) -> None:
    """Keeps the elements' order in memory."""
    old, (dims, stride) = to.layout_of(x), to.layout_of(y)
    new = Layout(dims, stride or channels_last(dims))
    to.twin_of(y)
    supported_if(
        math.prod(old.dim) != math.prod(dims) or _runs(old) == _runs(new),
        f"node {name!r}: a VIEW_ONLY reshape from {old} to {new} covers other memory",
    )
    order = _slowest_first(new)
    in_memory = to.add("transpose", x, _slowest_first(old), name=name)
    regrouped = to.add("reshape", in_memory, [dims[axis] for axis in order], name=name)
    to.add("transpose", regrouped, [*map(order.index, range(len(dims)))], y=y, name=name)


def is_tiled(scale: tensor) -> bool:
    return scale.reordering_type is tensor_reordering.F8_128x4 and not scale.is_virtual


def _tiles_of(to: Translation, scale: tensor, axis: int) -> tuple[TensorAttributes, list[int]]:
    """The buffer, with its axes in the order of rows and then blocks; and the padded dims."""
    dims = to.layout_of(scale).dim
    supported_if(
        len(dims) > 1 and axis % len(dims) >= len(dims) - 2,
        f"tensor {scale.name!r}: F8_128x4 needs the blocks on one of the last two axes",
    )
    is_last = axis % len(dims) == len(dims) - 1
    rows, blocks = dims[-2:] if is_last else dims[:-3:-1]
    down, across = layout.cdiv(rows, _ROWS * _ROW_GROUPS), layout.cdiv(blocks, _BLOCKS)
    stored = [*dims[:-2], down, across, _ROWS, _ROW_GROUPS, _BLOCKS]
    row_axes, block_axes = [-5, -2, -3], [-4, -1]
    order = [*range(len(dims) - 2), *(row_axes + block_axes if is_last else block_axes + row_axes)]
    strides = layout.row_major(stored)
    buffer = to.buffers[scale] = to.new_twin(scale).fill_from_context(to.graph)
    buffer.set_dim(stored[a] for a in order).set_stride(strides[a] for a in order)
    padded = [down * _ROWS * _ROW_GROUPS, across * _BLOCKS]
    return buffer, [*dims[:-2], *(padded if is_last else padded[::-1])]


def read_tiled(to: Translation, scale: tensor, axis: int) -> None:
    """Gives the scales a twin in plain order."""
    buffer, padded = _tiles_of(to, scale, axis)
    is_narrow = buffer.data_type in (DataType.FP8_E8M0, DataType.FP8_E4M3)
    plain = TensorAttributes(
        is_virtual=True, data_type=DataType.BFLOAT16 if is_narrow else buffer.data_type
    )
    to.twins[scale] = to.add("reshape", to.add("identity", buffer, output_0=plain), padded)


def write_tiled(to: Translation, scale: tensor, axis: int) -> None:
    """Gives the scales a twin for an op to write. `store_tiled` then puts it in the buffer."""
    buffer, padded = _tiles_of(to, scale, axis)
    to.twins[scale] = TensorAttributes(dim=padded, data_type=buffer.data_type, is_virtual=True)


def store_tiled(to: Translation, scale: tensor) -> None:
    buffer = to.buffers[scale]
    values = to.add("reshape", scale, buffer.dim)
    if buffer.data_type is DataType.FP8_E8M0:  # Only quantizing writes that type, so make its bits.
        buffer.set_data_type(DataType.UINT8)

        def step(op: str, *operands: object) -> object:
            result = TensorAttributes(is_virtual=True, data_type=DataType.FLOAT)
            return to.add(op, *operands, output_0=result)

        bits = step("add", step("div", step("log", values), math.log(2)), 127.5)
        values = step("binary_select", bits, 255.0, step("cmp_eq", values, values))
    to.add("identity", values, output_0=buffer)
