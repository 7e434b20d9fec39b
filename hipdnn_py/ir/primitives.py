"""The primitives that ops lower to, beside attention, and the rule for their compute types."""

import enum
from collections.abc import Iterable, Sequence

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.ir.index_maps import IndexMap
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode, Result
from hipdnn_py.ir.scalar.program import Instruction
from hipdnn_py.ir.values import FULL_ALIGNMENT, Scalar, TensorSpec, as_scalar
from hipdnn_py.ir.window import Window


class _HasOneResult:
    output: TensorSpec

    @property
    def results(self) -> Sequence[TensorSpec]:
        return [self.output]


@attrs.frozen
class Map(_HasOneResult):
    """One scalar instruction, over operands that broadcast to the result."""

    instruction: Instruction  # Its operands are `inputs`.
    inputs: tuple[TensorSpec, ...]
    output: TensorSpec
    # For a dequantization: on each axis, how many elements share one of the last input's.
    block: tuple[int, ...] = ()
    # Its gradient is 0 where its one operand is, as PyTorch has it for the root in a norm.
    is_flat_at_zero: bool = False

    @property
    def operands(self) -> Sequence[TensorSpec]:
        return self.inputs


@attrs.frozen
class View(_HasOneResult):
    """`output` is another way to index the memory of `source`, from `offset` bytes on."""

    source: TensorSpec
    output: TensorSpec
    offset: int
    # None once fusion has turned the view round: writing `output` then gives `source` its values.
    index_map: IndexMap | None

    @property
    def operands(self) -> Sequence[TensorSpec]:
        return [self.source]


@attrs.frozen
class Dot(_HasOneResult):
    """Sums of products. `output` has the accumulator's type."""

    a: TensorSpec
    b: TensorSpec
    output: TensorSpec
    allow_tf32: bool
    window: Window | None = None  # With one it is a convolution, and else a matmul.

    @property
    def operands(self) -> Sequence[TensorSpec]:
        return [self.a, self.b]


class Combine(enum.Enum):
    ADD = enum.auto()
    MUL = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()


@attrs.frozen
class Reduce(_HasOneResult):
    """Combines along the axes where `output` has size 1."""

    source: TensorSpec
    output: TensorSpec
    combine: Combine
    has_gradient: bool = True

    @property
    def operands(self) -> Sequence[TensorSpec]:
        return [self.source]


@attrs.frozen
class Quantization:
    source: TensorSpec
    output: TensorSpec
    scale: TensorSpec
    axis: int
    block_size: int
    round_scale_down: bool

    @property
    def operands(self) -> Sequence[TensorSpec]:
        return [self.source]

    @property
    def results(self) -> Sequence[TensorSpec]:
        return [self.output, self.scale]


@attrs.frozen
class Gradient:
    """Stands for the operations that the gradient pass puts in its place."""

    outputs: tuple[TensorSpec, ...]
    seeds: tuple[TensorSpec, ...]  # The gradient of each output.
    inputs: tuple[TensorSpec, ...]
    results: tuple[TensorSpec, ...]  # The gradient of each input.
    is_deterministic: bool

    @property
    def operands(self) -> Sequence[TensorSpec]:
        return [*self.outputs, *self.seeds, *self.inputs]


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


def map_of(
    mode: PointwiseMode,
    operands: Sequence[TensorSpec],
    output: TensorSpec,
    stated_type: DataType = DataType.NOT_SET,
    options: tuple[float | None, ...] = (),
) -> Map:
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
    return Map(instruction, tuple(inputs), output)


def copy(source: TensorSpec, output: TensorSpec) -> Map:
    return map_of(PointwiseMode.IDENTITY, [source], output)
