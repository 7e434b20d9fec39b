"""cuDNN's conventions for strides, and its two ways of seeing the same memory anew."""

import math
from collections.abc import Sequence

from hipdnn_py.cudnn.enums import reshape_mode, tensor_reordering
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.tensors import Layout, tensor
from hipdnn_py.cudnn.translation import Call, Options, Translation
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.tensor import TensorAttributes

# A tile of `F8_128x4` is stored as [row % 32, row // 32, block].
_ROWS, _ROW_GROUPS, _BLOCKS = 32, 4, 4


def channels_last(dims: Sequence[int], *_: object) -> list[int]:
    return layout.packed_like(dims, [-1 if axis == 1 else 0 for axis in range(len(dims))])


def like_first_operand(
    dims: Sequence[int], operands: Sequence[Layout], _: Options
) -> Sequence[int]:
    return layout.packed_like(dims, operands[0].stride)


def like_last_operand(dims: Sequence[int], operands: Sequence[Layout], _: Options) -> Sequence[int]:
    """The last operand's that has these dims, or else dense in the first one's order."""
    for operand in reversed(operands):
        if list(operand.dim) == list(dims):
            return operand.stride
    first = operands[0].stride
    order = [*sorted(range(len(first)), key=first.__getitem__), *range(len(first), len(dims))]
    return layout.packed_like(dims, [*map(order.index, range(len(dims)))])


def column_major(dims: Sequence[int], *_: object) -> list[int]:
    return layout.packed_like(dims, [*[2] * (len(dims) - 2), 0, 1])


def transposed(_: Sequence[int], operands: Sequence[Layout], options: Options) -> list[int]:
    return [operands[0].stride[axis] for axis in options["permutation"]]


def sliced(dims: Sequence[int], operands: Sequence[Layout], options: Options) -> list[int]:
    steps = [part.step or 1 for part in options["slices"]] + [1] * len(dims)
    return [stride * step for stride, step in zip(operands[0].stride, steps, strict=False)]


def block_scaled(
    dims: Sequence[int], operands: Sequence[Layout], options: Options
) -> Sequence[int]:
    """In the input's order, which `transpose` rotates until the blocks' axis is the fastest."""
    source_dims, strides = operands[0]
    if not options.get("transpose"):
        return strides if list(dims) == list(source_dims) else layout.packed_like(dims, strides)
    order, axis = _slowest_first(Layout(dims, strides))[::-1], options["axis"]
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


def add_reshape(to: Translation, call: Call) -> None:
    """`VIEW_ONLY` keeps the elements' order in memory."""
    name, x, y = call.options["name"], call.options["x"], call.options["y"]
    old, (dims, stride) = to.layout_of(x), to.layout_of(y)
    require(dims, f"node {name!r}: set the dims of its result", ErrorCode.ATTRIBUTE_NOT_SET)
    if call.options["reshape_mode"] is reshape_mode.LOGICAL:
        return to.add_call(call, reshape_mode=None)
    new = Layout(dims, stride or channels_last(dims))
    to.native(y)
    supported_if(
        math.prod(old.dim) != math.prod(dims) or _runs(old) == _runs(new),
        f"node {name!r}: a VIEW_ONLY reshape from {old} to {new} covers other memory",
    )
    order = _slowest_first(new)
    in_memory = to.add("transpose", x, _slowest_first(old), name=name)
    regrouped = to.add("reshape", in_memory, [dims[axis] for axis in order], name=name)
    to.add("transpose", regrouped, [*map(order.index, range(len(dims)))], y=y, name=name)


def add_quantize(to: Translation, call: Call) -> None:
    """Unlike ours, cuDNN's inferred scales have no padding."""
    scale, size, axis = (call.options[key] for key in ("scale", "block_size", "axis"))
    blocks, axis = [*to.layout_of(call.options["x"]).dim], -1 if axis is None else axis
    if not to.layout_of(scale).dim and size > 0 and -len(blocks) <= axis < len(blocks):
        blocks[axis] = layout.cdiv(blocks[axis], size)
        to.layouts[scale] = to.layout_of(scale)._replace(dim=blocks)
    if not _is_tiled(scale):
        return to.add_call(call)
    buffer, padded = _tiles_of(to, scale, axis)
    to.natives[scale] = TensorAttributes(dim=padded, data_type=buffer.data_type, is_virtual=True)
    to.add_call(call)
    _store_tiled(to, scale, buffer)


def add_dequantize(to: Translation, call: Call) -> None:
    """Tiled scales are first copied into plain order."""
    scale, sizes = call.options["scale"], call.options["block_size"]
    if _is_tiled(scale) and scale not in to.natives:
        is_by_row = isinstance(sizes, list) and sizes[-1:] == [1]
        buffer, padded = _tiles_of(to, scale, -2 if is_by_row else -1)
        is_narrow = buffer.data_type in (DataType.FP8_E8M0, DataType.FP8_E4M3)
        plain_type = DataType.BFLOAT16 if is_narrow else buffer.data_type
        plain = TensorAttributes(is_virtual=True, data_type=plain_type)
        to.natives[scale] = TensorAttributes(is_virtual=True)
        to.add("reshape", to.add("identity", buffer, output_0=plain), padded, y=scale)
    to.add_call(call)


def _is_tiled(scale: tensor) -> bool:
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
    buffer = to.buffers[scale] = to.new_native(scale).fill_from_context(to.graph)
    buffer.dim, buffer.stride = [stored[a] for a in order], [strides[a] for a in order]
    padded = [down * _ROWS * _ROW_GROUPS, across * _BLOCKS]
    return buffer, [*dims[:-2], *(padded if is_last else padded[::-1])]


def _store_tiled(to: Translation, scale: tensor, buffer: TensorAttributes) -> None:
    values = to.add("reshape", scale, buffer.dim)
    if buffer.data_type is DataType.FP8_E8M0:  # Only quantizing writes that type, so make its bits.
        buffer.set_data_type(DataType.UINT8)
        step = to.step
        bits = step("add", step("div", step("log", values), math.log(2)), 127.5)
        values = step("binary_select", bits, 255.0, step("cmp_eq", values, values))
    to.add("identity", values, output_0=buffer)
