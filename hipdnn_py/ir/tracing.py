"""Running a formula so that it writes IR."""

import math
from collections.abc import Sequence

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.scalar.variables import Math, Variable
from hipdnn_py.ir.sizes import Dim, Dims
from hipdnn_py.ir.values import TensorSpec

Traced = Variable[TensorSpec]

# The functions whose mode has another name.
_MODE_NAMES = {
    "+": "ADD",
    "-": "SUB",
    "*": "MUL",
    "/": "DIV",
    "divide": "DIV",
    "floor_divide": "FLOOR_DIV",
    "fmod": "MOD",
    "<": "CMP_LT",
    "<=": "CMP_LE",
    ">": "CMP_GT",
    ">=": "CMP_GE",
    "==": "CMP_EQ",
    "!=": "CMP_NEQ",
    "&": "LOGICAL_AND",
    "|": "LOGICAL_OR",
    "maximum": "MAX",
    "minimum": "MIN",
    "where": "BINARY_SELECT",
    "sigmoid": "SIGMOID_FWD",
    "tanh": "TANH_FWD",
}


class Tracer(Math[TensorSpec]):
    """Each call adds maps to a builder."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def of(self, value: TensorSpec) -> Traced:
        return Variable(self, value)

    def reduce(self, terms: Traced, combine: Combine, dims: Dims) -> Traced:
        return self.of(self.builder.reduce(terms.value, combine, dims))

    def sum_to(self, terms: Traced, dims: Dims) -> Traced:
        return self.of(self.builder.sum_to(terms.value, dims))

    def expand(self, x: Traced, dims: Dims) -> Traced:
        return self.of(self.builder.map(PointwiseMode.IDENTITY, x.value, dims=dims))

    def reshape(self, x: Traced, dims: Sequence[Dim]) -> Traced:
        return self.of(self.builder.reshape(x.value, dims))

    def write(self, x: Traced, result: TensorSpec) -> None:
        """Defines `result`, which has as many elements as `x` unless that is a constant."""
        value = x.value if x.value.constant is not None else self.reshape(x, result.dims).value
        self.builder.add(copy(value, result))

    def call(self, function: str, *operands: Traced | float) -> Traced:
        match function, operands:
            case "ndtr", [Variable() as x]:
                return (self.erf(x * math.sqrt(0.5)) + 1.0) * 0.5
            case "normal_density", [Variable() as x]:
                return self.exp(x * x * -0.5) * float((2 * math.pi) ** -0.5)
            case "+" | "*", [int(number) | float(number), Variable() as x]:
                return self.call(function, x, number)
            case "*", [Variable() as x, int(1) | float(1)]:
                return x
        return self.apply(PointwiseMode[_MODE_NAMES.get(function, function.upper())], *operands)

    def apply(self, mode: PointwiseMode, *operands: Traced | float) -> Traced:
        values = [one.value if isinstance(one, Variable) else one for one in operands]
        return self.of(self.builder.map(mode, *values))
