"""The reduction node."""

import enum
import math

import attrs

from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.primitives import Combine, Elementwise, Fold, constant, elementwise, working_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.base import Input, Node, NodeType, OpAttributes, Output, Temporary


class ReductionMode(enum.Enum):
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


# A pointwise mode and its operands, how the results combine, and the same for the total.
_RECIPES = {
    ReductionMode.ADD: ("IDENTITY x", Combine.ADD, "IDENTITY total"),
    ReductionMode.MUL: ("IDENTITY x", Combine.MUL, "IDENTITY total"),
    ReductionMode.MIN: ("IDENTITY x", Combine.MIN, "IDENTITY total"),
    ReductionMode.MAX: ("IDENTITY x", Combine.MAX, "IDENTITY total"),
    ReductionMode.AMAX: ("ABS x", Combine.MAX, "IDENTITY total"),
    ReductionMode.AVG: ("IDENTITY x", Combine.ADD, "DIV total count"),
    ReductionMode.NORM1: ("ABS x", Combine.ADD, "IDENTITY total"),
    ReductionMode.NORM2: ("MUL x x", Combine.ADD, "SQRT total"),
    ReductionMode.MUL_NO_ZEROS: ("BINARY_SELECT x x one", Combine.MUL, "IDENTITY total"),
}


@attrs.define(kw_only=True)
class ReductionAttributes(OpAttributes):
    x: Input = None
    y: Output = None

    mode: ReductionMode = ReductionMode.NOT_SET
    is_deterministic: bool = False  # A demand that every engine here meets.


class ReductionNode(Node[ReductionAttributes]):
    _node_type = NodeType.REDUCTION
    _name_prefix = "Reduction"
    _required_ports = ("x", "y")

    def _check_rules(self) -> None:
        require(self.attributes.mode in _RECIPES, "mode is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        x, y = self._ports()["x"], self._ports()["y"]
        if x.dim and y.dim:
            found = f"x ({x._label}) has dims {x.dim}, and y ({y._label}) has {y.dim}"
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
        self._ports()["y"]._infer_strides()

    def _check_completeness(self) -> None:
        y = self._ports()["y"]
        require(
            y.dim,
            f"y ({y._label}) has no dims; set them to x's, with 1 on each axis to reduce",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )

    def _lower(self, temporary: Temporary) -> list[Elementwise | Fold]:
        (x, y), stated = self._specs().values(), self.attributes.compute_data_type
        before, combine, after = _RECIPES[self.attributes.mode]
        is_exact = after.startswith("IDENTITY")
        sum_type = working_type(stated, [x], y.data_type, exact_on_integers=is_exact)
        terms, total = temporary(sum_type, x.dims), temporary(sum_type, y.dims)
        count = constant(float(math.prod(x.dims) // math.prod(y.dims)))
        operands = {"x": x, "total": total, "count": count, "one": constant(1)}

        def step(recipe: str, output: TensorSpec) -> Elementwise:
            mode, *names = recipe.split()
            return elementwise(PointwiseMode[mode], [operands[n] for n in names], output, sum_type)

        if x.dims == y.dims:  # Each total has one term.
            return [step(before, total), step(after, y)]
        return [step(before, terms), Fold(terms, total, combine), step(after, y)]
