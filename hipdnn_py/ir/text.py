"""The IR as text: a line for each input and each operation.

%0: bf16[64, 32] = input 'x'
%1: fp32[64, 32] = mul(%0, 2.0)
%2: bf16[64, 32] = gelu(%1) -> output 'y'
"""

from hipdnn_py.dtypes import short_name
from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_py.ir.primitives import (
    Attend,
    Dot,
    Gather,
    Map,
    Operation,
    OwnGradient,
    Quantization,
    Reduce,
    ScatterAdd,
    View,
)
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.values import TensorSpec


def as_text(function: Function) -> str:
    """Values are numbered as they appear, so the text does not depend on uids."""
    numbers: dict[int, int] = {}
    lines = []

    def defined(value: TensorSpec) -> str:
        numbers[value.uid] = len(numbers)
        row_major = layout.effective_strides(value.dims, layout.row_major(value.dims))
        strides = "" if value.effective_strides == row_major else f" strides {list(value.strides)}"
        return f"%{numbers[value.uid]}: {short_name(value.data_type)}{list(value.dims)}{strides}"

    def used(value: TensorSpec) -> str:
        if value.constant is not None:
            return repr(value.constant)
        if value.uid not in numbers:
            lines.append(f"{defined(value)} = input {value.name!r}")
        return f"%{numbers[value.uid]}"

    for operation in function.operations:
        call = f"{_name(operation)}({', '.join(map(used, operation.inputs))})"
        outputs = [f" -> output {one.name!r}" for one in operation.outputs if not one.is_virtual]
        lines.append(f"{', '.join(map(defined, operation.outputs))} = {call}{''.join(outputs)}")
    return "\n".join(lines)


def _name(operation: Operation) -> str:
    match operation:
        case Map():
            return _map_name(operation)
        case View():
            return str(operation.index_map)
        case Dot(segments=segments) if segments:
            return f"grouped_dot[{segments.describe()}]"
        case Dot(window=window):
            return "dot" if window is None else f"conv_{window.direction.value}"
        case Reduce(combine=combine):
            return f"reduce_{combine.name.lower()}"
        case Quantization(axis=axis, block_size=block_size):
            return f"quantize[axis={axis}, block={block_size}]"
        case Attend(problem=problem):
            name = f"attention_{problem.direction}".removesuffix("_forward").replace(" ", "_")
            return f"{name}[{', '.join([problem.band.describe(), *problem.options])}]"
        case Gather(axis=axis):
            return f"gather[axis={axis}]"
        case ScatterAdd(axis=axis):
            return f"scatter_add[axis={axis}]"
        case OwnGradient():
            return "own_gradient"
    return "gradient"


def _map_name(operation: Map) -> str:
    instruction, mode = operation.instruction, operation.instruction.mode
    name = "copy" if mode is PointwiseMode.IDENTITY else mode.short_name
    stated = [
        f"{option}={value}"
        for (option, default), value in zip(mode.options.items(), instruction.options, strict=True)
        if value != default
    ]
    if instruction.axis is not None:
        stated.append(f"axis={instruction.axis}")
    for axis, sampling in enumerate(operation.samplings):
        if isinstance(sampling, Unshuffling):
            stated.append(f"axis {axis} unshuffled")
        elif sampling:
            offset, step, spacing, rounds_down = sampling
            start = f"+({offset})" if isinstance(offset, Size) else f"{offset:+}"
            stated.append(f"axis {axis} at ({step}i{start}){'//' if rounds_down else '/'}{spacing}")
    if operation.samplings and not operation.unshuffles:
        stated.append(f"fill={operation.fill}")
    if operation.block:
        stated.append(f"block={list(operation.block)}")
    return f"{name}[{', '.join(stated)}]" if stated else name
