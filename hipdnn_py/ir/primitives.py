"""What nodes become before fusion: a few kinds of frozen record, with every type settled."""

import enum
from collections.abc import Iterable, Sequence

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode, Result
from hipdnn_py.ir.scalar.program import Instruction
from hipdnn_py.ir.values import FULL_ALIGNMENT, Scalar, TensorSpec, as_scalar
from hipdnn_py.ir.window import Window


@attrs.frozen
class Elementwise:
    instruction: Instruction  # Its operands are `inputs`.
    inputs: tuple[TensorSpec, ...]
    output: TensorSpec
    # For a dequantization: on each axis, how many elements share one of the last input's.
    block: tuple[int, ...] = ()


@attrs.frozen
class Alias:
    """`output` is another way to index the memory of `source`, from `offset` bytes on."""

    source: TensorSpec
    output: TensorSpec
    offset: int
    is_written: bool = False  # Whether it is by writing `output` that `source` gets its values.


@attrs.frozen
class Product:
    """Up to the sums. `output` has their type, and only the next record reads it."""

    a: TensorSpec
    b: TensorSpec
    output: TensorSpec
    allow_tf32: bool
    window: Window | None = None  # With one it is a convolution, and else a matmul.


class Combine(enum.Enum):
    ADD = enum.auto()
    MUL = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()


@attrs.frozen
class Fold:
    """Combines along the axes where `output` has size 1. Only the next record reads that."""

    source: TensorSpec
    output: TensorSpec
    combine: Combine


@attrs.frozen
class Quantization:
    source: TensorSpec
    output: TensorSpec
    scale: TensorSpec
    axis: int
    block_size: int
    round_scale_down: bool


def tensors_of(record: object) -> tuple[Sequence[TensorSpec], Sequence[TensorSpec]] | None:
    """The inputs and the outputs. None for a record of another kind, such as attention."""
    match record:
        case Elementwise():
            return [tensor for tensor in record.inputs if tensor.constant is None], [record.output]
        case Alias() | Fold():
            return [record.source], [record.output]
        case Product():
            return [record.a, record.b], [record.output]
        case Quantization():
            return [record.source], [record.output, record.scale]
    return None


def constant(value: Scalar) -> TensorSpec:
    data_type = DataType.DOUBLE if isinstance(value, float) else DataType.INT64
    return TensorSpec(
        -1, "constant", data_type, (1,), (1,), FULL_ALIGNMENT, is_pass_by_value=True, constant=value
    )


def demanded_type(operand: TensorSpec) -> DataType:
    """A constant does not widen the tensors that it meets, unless it must."""
    if isinstance(operand.constant, float):
        return DataType.FLOAT
    is_small = operand.constant is not None and abs(operand.constant) < 2**31
    return DataType.INT32 if is_small else operand.data_type


def working_type(
    stated: DataType, operands: Iterable[TensorSpec], result: DataType, *, exact_on_integers: bool
) -> DataType:
    """The stated compute type is a floor: nothing computes in less than its tensors need."""
    types = {*map(demanded_type, operands)}
    wants_integers = stated in WHOLE_NUMBER_TYPES or result in WHOLE_NUMBER_TYPES
    if exact_on_integers and wants_integers and types.issubset(WHOLE_NUMBER_TYPES):
        narrow, wide = DataType.INT32, DataType.INT64
    else:
        narrow, wide = DataType.FLOAT, DataType.DOUBLE
    return wide if wide in (*types, stated, result) else narrow


def _in_float(number: TensorSpec) -> TensorSpec:
    rounded = as_scalar(number.constant, DataType.FLOAT)
    return attrs.evolve(number, data_type=DataType.FLOAT, constant=rounded)


def elementwise(
    mode: PointwiseMode,
    operands: Sequence[TensorSpec],
    output: TensorSpec,
    stated_type: DataType = DataType.NOT_SET,
    options: tuple[float | None, ...] = (),
) -> Elementwise:
    names, kind = MODES[mode].operands, MODES[mode].result
    compute_type = working_type(
        stated_type,
        (operand for name, operand in zip(names, operands, strict=True) if name != "mask"),
        DataType.BOOLEAN if kind is Result.BOOLEAN else output.data_type,
        exact_on_integers=kind is not Result.FLOAT,
    )
    inputs = [
        _in_float(operand)
        if isinstance(operand.constant, float) and compute_type is not DataType.DOUBLE
        else operand
        for operand in operands
    ]
    instruction = Instruction(mode, (), options, None, compute_type, output.data_type)
    return Elementwise(instruction, tuple(inputs), output)


def copy(source: TensorSpec, output: TensorSpec) -> Elementwise:
    return elementwise(PointwiseMode.IDENTITY, [source], output)
