"""Running a formula so that it writes IR: Python's operators and the primitives of `modes.py`."""

import math
from collections.abc import Callable

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec

# The primitives whose mode has another name.
_MODE_NAMES = {
    "divide": "DIV",
    "fmod": "MOD",
    "maximum": "MAX",
    "minimum": "MIN",
    "sigmoid": "SIGMOID_FWD",
    "tanh": "TANH_FWD",
    "where": "BINARY_SELECT",
}


def _applied(builder: Builder, mode: str, *operands: "Traced | float") -> "Traced":
    values = [one.value if isinstance(one, Traced) else one for one in operands]
    return Traced(builder, builder.map(PointwiseMode[mode], *values))


def _operator(mode: str) -> Callable[["Traced", "Traced | float"], "Traced"]:
    return lambda self, other: _applied(self.builder, mode, self, other)


def _reflected(mode: str) -> Callable[["Traced", "Traced | float"], "Traced"]:
    return lambda self, other: _applied(self.builder, mode, other, self)


class Traced:
    """A value whose operators add maps to its builder."""

    def __init__(self, builder: Builder, value: TensorSpec) -> None:
        self.builder, self.value = builder, value

    def __mul__(self, other: "Traced | float") -> "Traced":
        is_one = not isinstance(other, Traced) and other == 1
        return self if is_one else _applied(self.builder, "MUL", self, other)

    def __neg__(self) -> "Traced":
        return _applied(self.builder, "NEG", self)

    __rmul__ = __mul__
    __add__ = __radd__ = _operator("ADD")
    __sub__, __rsub__ = _operator("SUB"), _reflected("SUB")
    __truediv__, __rtruediv__ = _operator("DIV"), _reflected("DIV")
    __lt__, __le__ = _operator("CMP_LT"), _operator("CMP_LE")
    __gt__, __ge__ = _operator("CMP_GT"), _operator("CMP_GE")
    __eq__, __ne__ = _operator("CMP_EQ"), _operator("CMP_NEQ")  # type: ignore[assignment]
    __and__, __or__ = _operator("LOGICAL_AND"), _operator("LOGICAL_OR")


class TracedMath:
    """The `m` of the formulas, on traced values."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def __getattr__(self, primitive: str) -> Callable[..., Traced]:
        mode = _MODE_NAMES.get(primitive, primitive.upper())
        return lambda *operands: _applied(self._builder, mode, *operands)

    def ndtr(self, x: Traced) -> Traced:
        return (self.erf(x * math.sqrt(0.5)) + 1.0) * 0.5

    def normal_density(self, x: Traced) -> Traced:
        return self.exp(x * x * -0.5) * float((2 * math.pi) ** -0.5)
