"""The operations that ops lower to. Each reads values and defines new ones."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir import promotion
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Instruction
from hipdnn_py.ir.index_maps import IndexMap, Sampling, Unshuffling
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.segments import Segments
from hipdnn_py.ir.sizes import Dims, Ratio
from hipdnn_py.ir.values import FULL_ALIGNMENT, NO_UID, Scalar, TensorSpec, as_scalar, map_specs
from hipdnn_py.ir.window import Window

if TYPE_CHECKING:
    from hipdnn_py.ir.builder import Builder

Op = TypeVar("Op", bound="Operation")


class Origin(NamedTuple):
    """The node of the user's graph that an operation came from. Names may repeat."""

    name: str = ""
    position: int = -1


@attrs.frozen
class Operation:
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    origin: Origin = attrs.field(default=Origin(), kw_only=True, eq=False)

    @property
    def output(self) -> TensorSpec:
        """The first, which for most operations is the only one."""
        return self.outputs[0]

    @property
    def input_uids(self) -> list[int]:
        return [value.uid for value in self.inputs if value.constant is None]

    @property
    def output_uids(self) -> list[int]:
        return [value.uid for value in self.outputs]

    def map_values(self: Op, change: Callable[[TensorSpec], TensorSpec]) -> Op:
        inputs, outputs = tuple(map(change, self.inputs)), tuple(map(change, self.outputs))
        return attrs.evolve(self, inputs=inputs, outputs=outputs)

    def with_values(self: Op, replacements: Mapping[int, TensorSpec]) -> Op:
        """With other values of the same dims in place of those with these uids."""
        if not any(value.uid in replacements for value in (*self.inputs, *self.outputs)):
            return self
        # Attention holds some values with leading axes of size 1 added.
        return self.map_values(lambda old: replacements.get(old.uid, old).with_rank(len(old.dims)))


class IndexRange(NamedTuple):
    """The indices from 0 up to `size`, and one that stands for no element."""

    size: int
    ignored: int | None
    name: str  # These two are of the user's tensor, for the message.
    dims: Dims


@attrs.frozen
class Map(Operation):
    """One scalar instruction, over inputs that broadcast to the output."""

    instruction: Instruction
    # For a dequantization or a table: on each axis, how many elements share one of the last
    # input's. An input that is too short for that repeats.
    block: tuple[int, ...] = ()
    # Its gradient is 0 where its one operand is, as PyTorch has it for the root in a norm.
    is_flat_at_zero: bool = False
    # For a sampled copy: on each axis, which of the input's elements it takes. None takes the same.
    samplings: tuple[Sampling | Unshuffling | None, ...] = ()
    fill: float = 0  # What it gives where the input has no such element.
    # For a copy of indices: those that `execute` allows, if it is asked to check.
    index_range: IndexRange | None = None

    @property
    def input_in_memory(self) -> TensorSpec | None:
        """The input that it reads at other indices than the result's, so never from registers."""
        return self.inputs[-1] if self.block or self.samplings else None

    @property
    def unshuffles(self) -> bool:
        return Unshuffling() in self.samplings

    @property
    def is_plain(self) -> bool:
        """Whether its results do not depend on their indices."""
        needs_indices = self.instruction.axis is not None or self.instruction.pair_gap
        return not (needs_indices or self.input_in_memory or self.index_range)

    @staticmethod
    def create(
        mode: PointwiseMode,
        operands: Sequence[TensorSpec],
        output: TensorSpec,
        stated_type: DataType = DataType.NOT_SET,
        options: tuple[float | None, ...] = (),
    ) -> "Map":
        """It computes in the type that the promotion rule gives."""
        compute_type = promotion.compute_type(
            (one for name, one in zip(mode.operands, operands, strict=True) if name != "mask"),
            stated_type,
            DataType.BOOLEAN if mode.result is Result.BOOLEAN else output.data_type,
            is_exact=mode.result is not Result.FLOAT,
        )
        inputs = operands if compute_type is DataType.DOUBLE else map(_in_float32, operands)
        instruction = Instruction(mode, compute_type, output.data_type, options)
        return Map(tuple(inputs), (output,), instruction)


def _in_float32(operand: TensorSpec) -> TensorSpec:
    if not isinstance(operand.constant, float | Ratio):
        return operand
    rounded = as_scalar(operand.constant, DataType.FLOAT)
    return attrs.evolve(operand, data_type=DataType.FLOAT, constant=rounded)


def constant(value: Scalar) -> TensorSpec:
    data_type = DataType.DOUBLE if isinstance(value, float | Ratio) else DataType.INT64
    scalar = TensorSpec(NO_UID, "constant", data_type, (1,), (1,), FULL_ALIGNMENT)
    return attrs.evolve(scalar, is_pass_by_value=True, constant=value)


def copy(source: TensorSpec, output: TensorSpec) -> Map:
    return Map.create(PointwiseMode.IDENTITY, [source], output)


@attrs.frozen
class View(Operation):
    """Its `alias` is another way to index the memory of its `base`, from `offset` bytes on."""

    offset: int
    # None once fusion has turned the view round: the input is then written into the output.
    index_map: IndexMap | None

    @property
    def base(self) -> TensorSpec:
        return self.inputs[0] if self.index_map else self.output

    @property
    def alias(self) -> TensorSpec:
        return self.output if self.index_map else self.inputs[0]


@attrs.frozen
class Dot(Operation):
    """Sums of products of two inputs. The output has the accumulator's type.

    Fusion may give a matmul a second B, as its third input. It then has an output for each B.
    """

    allow_tf32: bool
    window: Window | None = None  # With one it is a convolution, and else a matmul.
    segments: Segments | None = None  # With them it is grouped, and its last input is the offsets.

    @property
    def operands(self) -> tuple[TensorSpec, ...]:
        return self.inputs[:-1] if self.segments else self.inputs

    @property
    def offsets(self) -> tuple[TensorSpec, ...]:
        """The one vector of a grouped matmul, or nothing."""
        return self.inputs[len(self.operands) :]

    def with_operands(self, *operands: TensorSpec) -> "Dot":
        return attrs.evolve(self, inputs=(*operands, *self.offsets))


class Combine(enum.Enum):
    ADD = enum.auto()
    MUL = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    # The statistics, of floats only. Each takes one pass over its terms, and neither cancels nor
    # overflows where its textbook formula would.
    MEAN = enum.auto()  # It is exact if all terms are equal.
    DEVIATION = enum.auto()  # The root of the biased variance.
    ROOT_MEAN_SQUARE = enum.auto()
    SUM_EXP = enum.auto()  # Of each term less the largest. Only fusion makes it, after gradients.

    @property
    def is_statistic(self) -> bool:
        return self not in (Combine.ADD, Combine.MUL, Combine.MIN, Combine.MAX)


@attrs.frozen
class Reduce(Operation):
    """Combines along the axes where the output has size 1."""

    combine: Combine
    has_gradient: bool = True


@attrs.frozen
class Gather(Operation):
    """Its inputs are a source and indices along `axis`. One that is outside reads nothing."""

    axis: int


@attrs.frozen
class ScatterAdd(Operation):
    """Its inputs are terms, and where on `axis` each is added. One that is outside is dropped."""

    axis: int
    is_deterministic: bool


@attrs.frozen
class Overwrite(Operation):
    """Its inputs are new values, where on `axis` each goes, and the tensor that they go into.

    Only those elements are written, so the result must be given that tensor's memory.
    """

    axis: int


@attrs.frozen
class Quantization(Operation):
    """Its outputs are the narrow values, and a scale for each block of them."""

    axis: int
    block_size: int
    round_scale_down: bool

    @property
    def scale(self) -> TensorSpec:
        return self.outputs[1]


@attrs.frozen
class Attend(Operation):
    """One pass of attention, whose `problem` says what each input and output is for."""

    problem: Attention

    def map_values(self, change: Callable[[TensorSpec], TensorSpec]) -> "Attend":
        return attrs.evolve(super().map_values(change), problem=map_specs(self.problem, change))


# From a builder, the operands with the saved values, and the result's gradient, to each operand's.
GradientRule = Callable[["Builder", Sequence[TensorSpec], TensorSpec], Sequence[TensorSpec]]


@attrs.frozen
class OwnGradient(Operation):
    """A copy of its first input, for an op whose derived gradient would be poor.

    The gradient skips the operations that made that input. `rule` gives it to the op's operands,
    which are the next inputs. The last ones are *saved*: by-products of the op that the rule reads.
    """

    rule: GradientRule
    saved_count: int

    @property
    def operands(self) -> tuple[TensorSpec, ...]:
        return self.inputs[1 : len(self.inputs) - self.saved_count]

    @property
    def saved(self) -> tuple[TensorSpec, ...]:
        return self.inputs[len(self.inputs) - self.saved_count :]


@attrs.frozen
class Gradient(Operation):
    """Stands for the operations that the gradient pass puts in its place.

    Its inputs are `count` values, then a gradient of each, and then one variable for each output.
    """

    count: int
    is_deterministic: bool
