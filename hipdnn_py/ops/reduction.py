"""The reduction node."""

import enum
import math
from collections.abc import Sequence

import attrs

from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, Map, constant, copy
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import ratio
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType, dims_reduced


class ReductionMode(enum.Enum):
    """How a reduction combines its terms."""

    NOT_SET = enum.auto()
    ADD = enum.auto()
    MUL = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    AMAX = enum.auto()
    AVG = enum.auto()
    NORM1 = enum.auto()
    NORM2 = enum.auto()
    MUL_NO_ZEROS = enum.auto()

    @property
    def is_exact(self) -> bool:
        """Whether it gives an integer if its terms are integers."""
        return self not in (ReductionMode.AVG, ReductionMode.NORM2)


_COMBINES = {
    ReductionMode.ADD: Combine.ADD,
    ReductionMode.MUL: Combine.MUL,
    ReductionMode.MIN: Combine.MIN,
    ReductionMode.MAX: Combine.MAX,
    ReductionMode.AMAX: Combine.MAX,
    ReductionMode.AVG: Combine.ADD,
    ReductionMode.NORM1: Combine.ADD,
    ReductionMode.NORM2: Combine.ADD,
    ReductionMode.MUL_NO_ZEROS: Combine.MUL,
}
_EMPTY_RESULTS = {
    **dict.fromkeys((ReductionMode.ADD, ReductionMode.NORM1, ReductionMode.NORM2), 0.0),
    **dict.fromkeys((ReductionMode.MUL, ReductionMode.MUL_NO_ZEROS), 1.0),
    ReductionMode.AVG: math.nan,
}


@attrs.define(kw_only=True)
class ReductionAttributes(OpAttributes):
    """The ports and options of `Graph.reduction`.

    Attributes:
        x: The terms.
        y: The result. It has the dims of `x`, with 1 on the reduced axes.
        mode: How the terms are combined, such as `ReductionMode.ADD`.
        axis: The axis or axes to reduce. Left out, they are those where you give `y` size 1.
        is_deterministic: A demand for the same bits on every run, which every engine here meets.
    """

    x: Input = None
    y: Output = None

    mode: ReductionMode = ReductionMode.NOT_SET
    axis: int | Sequence[int] | None = None
    is_deterministic: bool = False


class ReductionNode(Node[ReductionAttributes]):
    """Combines the elements along some axes, which stay in the result with size 1."""

    node_type = NodeType.REDUCTION
    required_ports = ("x", "y")
    method = "reduction"
    optional_arguments = ("y",)

    def _check_rules(self) -> None:
        require(self.attributes.mode in _COMBINES, "mode is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        x, y = self._required
        if self.attributes.axis is not None:
            implied = dims_reduced(x, self.attributes.axis)
            require(y.dim in ([], implied), f"y ({y.label}) has dims {y.dim}; axis gives {implied}")
        if x.dim and y.dim:
            found = f"x ({x.label}) has dims {x.dim}, and y ({y.label}) has {y.dim}"
            require(len(x.dim) == len(y.dim), f"{found}; they need the same rank")
            require(
                all(kept in (1, size) for kept, size in zip(y.dim, x.dim, strict=True)),
                f"{found}; each of y's must be x's or 1",
            )
            require(
                x.dim != y.dim or not self.graph_attributes.strict_hipdnn,
                f"{found}; under strict_hipdnn, at least one must shrink to 1",
            )

    def _infer(self) -> None:
        x, y = self._required
        if self.attributes.axis is not None:
            y.set_dim(dims_reduced(x, self.attributes.axis))
        y.infer_strides()

    def _check_completeness(self) -> None:
        x, y, mode = self.ports()["x"], self.ports()["y"], self.attributes.mode
        require(
            y.dim,
            f"y ({y.label}) has no dims; give axis, or set x's with 1 on each axis to reduce",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )
        require(
            x.get_volume() or not y.get_volume() or mode in _EMPTY_RESULTS,
            f"x ({x.label}) has dims {x.dim}; {mode.name} needs an element",
        )

    def lower(self, builder: Builder) -> None:
        (x, y), mode = self._specs().values(), self.attributes.mode
        if x.is_empty:
            builder.add(copy(constant(_EMPTY_RESULTS[mode]), y))
            return
        stated = self.attributes.compute_data_type
        accumulator_type = compute_type([x], stated, y.data_type, is_exact=mode.is_exact)
        before, operands = {
            ReductionMode.AMAX: (PointwiseMode.ABS, [x]),
            ReductionMode.NORM1: (PointwiseMode.ABS, [x]),
            ReductionMode.NORM2: (PointwiseMode.MUL, [x, x]),
            ReductionMode.MUL_NO_ZEROS: (PointwiseMode.BINARY_SELECT, [x, x, constant(1)]),
        }.get(mode, (PointwiseMode.IDENTITY, [x]))
        terms = builder.temporary(accumulator_type, x.dims)
        builder.add(Map.create(before, operands, terms, accumulator_type))

        total = builder.reduce(terms, _COMBINES[mode], y.dims)
        count = constant(ratio(math.prod(x.dims) // math.prod(y.dims), 1))
        after, operands = {
            ReductionMode.AVG: (PointwiseMode.DIV, [total, count]),
            ReductionMode.NORM2: (PointwiseMode.SQRT, [total]),
        }.get(mode, (PointwiseMode.IDENTITY, [total]))
        result = Map.create(after, operands, y, accumulator_type)
        builder.add(attrs.evolve(result, is_flat_at_zero=mode is ReductionMode.NORM2))
