"""The IR as text: a line for each input and each operation.

%0: bf16[64, 32] = input 'x'
%1: fp32[64, 32] = mul(%0, 2.0)
%2: bf16[64, 32] = gelu(%1) -> output 'y'
"""

from hipdnn_py.dtypes import short_name
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.function import Function, Operation, Primitive
from hipdnn_py.ir.primitives import Dot, Gradient, Map, Quantization, Reduce, View
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ir.values import TensorSpec


def as_text(function: Function) -> str:
    """Values are numbered as they appear, so the text does not depend on uids."""
    numbers: dict[int, int] = {}
    lines = []

    def defined(value: TensorSpec) -> str:
        numbers[value.uid] = len(numbers)
        return f"%{numbers[value.uid]}: {_type(value)}"

    def used(value: TensorSpec) -> str:
        return f"%{numbers[value.uid]}" if value.constant is None else repr(value.constant)

    for operation in function.operations:
        operands = _operands(operation, function)
        for value in operands:
            if value.constant is None and value.uid not in numbers:
                lines.append(f"{defined(value)} = input {value.name!r}")
        results = [function.values[uid] for uid in operation.outputs]
        call = f"{_name(operation.primitive)}({', '.join(map(used, operands))})"
        outputs = "".join(f" -> output {one.name!r}" for one in results if not one.is_virtual)
        lines.append(f"{', '.join(map(defined, results))} = {call}{outputs}")
    return "\n".join(lines)


def _operands(operation: Operation, function: Function) -> list[TensorSpec]:
    if isinstance(operation.primitive, Map):  # Only the primitive lists its constants.
        return list(operation.primitive.inputs)
    return [function.values[uid] for uid in operation.inputs]


def _type(value: TensorSpec) -> str:
    row_major = layout.effective_strides(value.dims, layout.row_major(value.dims))
    strides = "" if value.effective_strides == row_major else f" strides {list(value.strides)}"
    return f"{short_name(value.data_type)}{list(value.dims)}{strides}"


def _name(primitive: Primitive) -> str:
    match primitive:
        case Map():
            return _name_of_map(primitive)
        case View():
            return str(primitive.index_map)
        case Dot(window=window):
            return "dot" if window is None else f"conv_{window.direction.value}"
        case Reduce(combine=combine):
            return f"reduce_{combine.name.lower()}"
        case Quantization(axis=axis, block_size=block_size):
            return f"quantize[axis={axis}, block={block_size}]"
        case Gradient():
            return "gradient"
    name = "attention" if isinstance(primitive, AttentionForward) else "attention_backward"
    return f"{name}[{', '.join([primitive.band.describe(), *primitive.options])}]"


def _name_of_map(primitive: Map) -> str:
    instruction = primitive.instruction
    mode, defaults = instruction.mode, MODES[instruction.mode].options
    name = "copy" if mode is PointwiseMode.IDENTITY else mode.name.lower().removesuffix("_fwd")
    stated = [
        f"{option}={value}"
        for (option, default), value in zip(defaults.items(), instruction.options, strict=True)
        if value != default
    ]
    if instruction.axis is not None:
        stated.append(f"axis={instruction.axis}")
    if primitive.block:
        stated.append(f"block={list(primitive.block)}")
    return f"{name}[{', '.join(stated)}]" if stated else name
