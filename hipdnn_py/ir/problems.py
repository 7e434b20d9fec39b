"""What engines get: an op with the pointwise work around it."""

import enum
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Chain, Regrouping
from hipdnn_py.ir.primitives import Combine, Quantization
from hipdnn_py.ir.segments import Segments
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window

C = TypeVar("C", bound="Contraction")

_MOST_NAMES = 12
_OPERAND_NAMES = {
    Direction.FPROP: ("x", "w"),
    Direction.DGRAD: ("dy", "w"),
    Direction.WGRAD: ("x", "dy"),
}


class ProductType(enum.Enum):
    """What both operands become before they are multiplied."""

    INT8 = "int8"
    FP16 = "fp16"
    BF16 = "bf16"
    TF32 = "tf32"
    FP32 = "fp32"
    FP64 = "fp64"

    @property
    def data_type(self) -> DataType:
        names = {"FP16": "HALF", "BF16": "BFLOAT16", "FP64": "DOUBLE", "INT8": "INT8"}
        return DataType[names.get(self.name, "FLOAT")]

    @property
    def is_16_bit(self) -> bool:
        return self in (ProductType.FP16, ProductType.BF16)


def _listed(label: str, chain: Chain) -> str:
    names = chain.op_names
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES:] = [f"{len(names) - _MOST_NAMES} more"]
    return f"; {label} {', '.join(names)}" if names else ""


@attrs.frozen
class Pointwise:
    chain: Chain

    def describe(self) -> str:
        return f"pointwise over {list(self.chain.dims)}{_listed('ops:', self.chain) or '; a copy'}"


@attrs.frozen
class Reduction:
    """`terms` are combined along the axes where the epilogue has size 1."""

    terms: Chain
    combine: Combine
    accumulator_type: DataType
    epilogue: Chain

    def describe(self) -> str:
        return (
            f"reduction of {list(self.terms.dims)} to {list(self.epilogue.dims)} by "
            f"{self.combine.name} in {short_name(self.accumulator_type)}"
            f"{_listed('before:', self.terms)}{_listed('after:', self.epilogue)}"
        )


class Total(NamedTuple):
    """What one reduction of a row region gives for each row."""

    combine: Combine
    data_type: DataType


@attrs.frozen
class Rows:
    """A *row region*: maps and several reductions over the same rows.

    A row runs along the axes where the `row_epilogue` has size 1. The arguments of the `body` are
    the totals. Its results are the terms of each total, which follow from earlier totals only, and
    then the terms of each column sum. A *column sum* adds one element of every row.
    """

    body: Chain
    totals: tuple[Total, ...]
    row_epilogue: Chain  # Its arguments are the totals too.
    column_types: tuple[DataType, ...] = ()
    column_epilogue: Chain | None = None  # Its arguments are the column sums.

    @property
    def phases(self) -> list[int]:
        """For each total, how many passes over a row must end before its terms are known."""
        phases = [0] * len(self.totals)
        for number, terms in enumerate(self.body.results[: len(phases)]):
            phases[number] = self._passes_before(phases)[terms]
        return phases

    @property
    def passes(self) -> int:
        """How often a row is walked. The last pass also does the writes and the column sums."""
        before = self._passes_before(self.phases)
        ends = [*self.body.results, *(write.value for write in self.body.writes)]
        return 1 + max(before[value] for value in ends)

    def _passes_before(self, phases: Sequence[int]) -> list[int]:
        """For each value of the body."""
        given = [*(phase + 1 for phase in phases), *[0] * len(self.body.reads)]
        return self.body.evaluate(given, lambda axis: 0, lambda _, operands: max(operands))

    def describe(self) -> str:
        combines = ", ".join(total.combine.name for total in self.totals)
        count = len(self.column_types)
        sums = f", with {count} column sum{'s' * (count > 1)}" if count else ""
        return (
            f"rows of {list(self.body.dims)}, reduced to {list(self.row_epilogue.dims)} by "
            f"{combines}{sums}{_listed('ops:', self.body)}"
        )


@attrs.frozen
class Gathering:
    """The source and the indices broadcast to the epilogue, the source only on other axes."""

    source: TensorSpec
    indices: TensorSpec
    axis: int
    epilogue: Chain

    def describe(self) -> str:
        return (
            f"gather of {list(self.epilogue.dims)} from {list(self.source.dims)} along axis "
            f"{self.axis}{_listed('after:', self.epilogue)}"
        )


@attrs.frozen
class Scattering:
    """The indices broadcast to the terms. Every element of `sums` is written."""

    terms: Chain
    indices: TensorSpec
    axis: int
    sums: TensorSpec
    is_deterministic: bool

    def describe(self) -> str:
        return (
            f"scatter-add of {list(self.terms.dims)} into {list(self.sums.dims)} along axis "
            f"{self.axis}{', in a fixed order' * self.is_deterministic}"
            f"{_listed('before:', self.terms)}"
        )


@attrs.frozen
class Overwriting:
    """The indices broadcast to the values. The other elements of `result` stay as they are."""

    values: Chain
    indices: TensorSpec
    axis: int
    result: TensorSpec

    def describe(self) -> str:
        return (
            f"writing {list(self.values.dims)} into {list(self.result.dims)} along axis "
            f"{self.axis}{_listed('before:', self.values)}"
        )


@attrs.frozen
class Contraction:
    """Sums of products of two operands' elements.

    `statistics` reduce one tensor that the epilogue writes, over all but its last axis or its
    channels. They take one pass, and read nothing else.
    """

    a: Chain
    b: Chain
    product_type: ProductType
    accumulator_type: DataType
    epilogue: Chain
    statistics: Rows | None = attrs.field(default=None, kw_only=True)

    @property
    def operand_type(self) -> DataType:
        return self.product_type.data_type

    def regrouped(self: C, groups: Regrouping) -> C:
        a, b, epilogue = (chain.regrouped(groups) for chain in (self.a, self.b, self.epilogue))
        return attrs.evolve(self, a=a, b=b, epilogue=epilogue)

    def _describe(self, op: str, names: tuple[str, str], options: str = "") -> str:
        totals = self.statistics.totals if self.statistics else ()
        combines = ", ".join(total.combine.name for total in totals)
        return (
            f"{op} of {list(self.a.dims)} and {list(self.b.dims)}{options} with "
            f"{self.product_type.value} products and {short_name(self.accumulator_type)} sums"
            f"{_listed(f'on {names[0]}:', self.a)}{_listed(f'on {names[1]}:', self.b)}"
            f"{_listed('after:', self.epilogue)}{combines and f'; statistics: {combines}'}"
        )


@attrs.frozen
class Matmul(Contraction):
    """On a batch axis where an operand is shorter, each of its matrices serves a run of C's.

    With a `second_b`, A is multiplied by both, and the epilogue has two arguments.
    """

    second_b: Chain | None = attrs.field(default=None, kw_only=True)

    def regrouped(self, groups: Regrouping) -> "Matmul":
        second_b = self.second_b and self.second_b.regrouped(groups)
        return attrs.evolve(super().regrouped(groups), second_b=second_b)

    def describe(self) -> str:
        return self._describe("matmul", operand_names(None), ", twice," if self.second_b else "")


@attrs.frozen
class GroupedMatmul(Contraction):
    """A matmul for each segment. `second_b` is as in a `Matmul`."""

    segments: Segments
    offsets: TensorSpec
    second_b: Chain | None = attrs.field(default=None, kw_only=True)

    @property
    def experts(self) -> int:
        return self.segments.experts(*self.offsets.dims)

    @property
    def length(self) -> int:
        """Of the axis that the offsets cut."""
        return self.segments.length(self.a.dims)

    def describe(self) -> str:
        options = f", {'twice, ' if self.second_b else ''}{self.segments.describe()},"
        return self._describe("grouped matmul", operand_names(None), options)


@attrs.frozen
class Convolution(Contraction):
    """Padding is zero, whatever an operand's chain would make of a zero."""

    window: Window

    def describe(self) -> str:
        window = self.window
        options = "".join(
            f", {name} {[getattr(axis, name) for axis in window.axes]}"
            for name in ("padding", "stride", "dilation")
        )
        options += f", {window.groups} groups" if window.groups > 1 else ""
        options += ", flipped," if window.is_flipped else ","
        return self._describe(f"conv_{window.direction.value}", operand_names(window), options)


def operand_names(window: Window | None) -> tuple[str, str]:
    return ("A", "B") if window is None else _OPERAND_NAMES[window.direction]


@attrs.frozen
class Quantize:
    source: Chain
    quantization: Quantization

    def describe(self) -> str:
        how = self.quantization
        return (
            f"quantization of {list(self.source.dims)} to {short_name(how.output.data_type)}, with "
            f"one {short_name(how.scale.data_type)} scale for {how.block_size} along axis "
            f"{how.axis}{_listed('before:', self.source)}"
        )


Problem = (
    Pointwise
    | Reduction
    | Rows
    | Gathering
    | Scattering
    | Overwriting
    | Matmul
    | GroupedMatmul
    | Convolution
    | Quantize
    | Attention
)
