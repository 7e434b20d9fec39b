"""The derivatives of pointwise formulas, found by running them on dual numbers.

At ties and kinks they are PyTorch's. A branch that is not taken is recorded as a mask, and not as a
slope of 0, since 0 times a later infinite slope would be NaN.
"""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir.scalar.modes import MODES, Formula, PointwiseMode


class Derivative(NamedTuple):
    """It is exactly 0 wherever `skipped` holds, and `slope` may be anything there."""

    slope: Any
    skipped: Any = None  # None if that is nowhere.

    def filled(self, m: Any) -> Any:
        """The slope, with its zeros written in."""
        return self.slope if self.skipped is None else m.where(self.skipped, 0.0, self.slope)


def sign(m: Any, x: Any) -> Any:
    return m.where(x > 0, 1.0, m.where(x < 0, -1.0, 0.0))


def _truncated(m: Any, x: Any) -> Any:
    return m.where(x < 0, m.ceil(x), m.floor(x))


def _of_maximum(m: Any, a: Any, b: Any) -> list[Derivative]:
    share = m.where(a == b, 0.5, 1.0)
    return [Derivative(share, skipped=a < b), Derivative(share, skipped=b < a)]


# Each primitive's partial derivatives, from its result `y` and its arguments. None is zero.
_PARTIALS: Mapping[str, Formula] = {
    "abs": lambda m, y, a: [sign(m, a)],
    "ceil": lambda m, y, a: [None],
    "cos": lambda m, y, a: [-m.sin(a)],
    "erf": lambda m, y, a: [2 / math.sqrt(math.pi) * m.exp(-a * a)],
    "exp": lambda m, y, a: [y],
    "expm1": lambda m, y, a: [m.exp(a)],
    "floor": lambda m, y, a: [None],
    "fmod": lambda m, y, a, b: [1.0, -_truncated(m, m.divide(a, b))],
    "log": lambda m, y, a: [1 / a],
    "log1p": lambda m, y, a: [1 / (1 + a)],
    "maximum": lambda m, y, a, b: _of_maximum(m, a, b),
    "minimum": lambda m, y, a, b: _of_maximum(m, b, a),
    "ndtr": lambda m, y, a: [m.normal_density(a)],
    "normal_density": lambda m, y, a: [-a * y],
    "pow": lambda m, y, a, b: [
        Derivative(b * m.pow(a, b - 1), skipped=b == 0),
        m.where((a == 0) & (b >= 0), 0.0, y * m.log(a)),
    ],
    "reciprocal": lambda m, y, a: [-y * y],
    "rsqrt": lambda m, y, a: [-0.5 * y * y * y],
    "sigmoid": lambda m, y, a: [y * (1 - y)],
    "sin": lambda m, y, a: [m.cos(a)],
    "sqrt": lambda m, y, a: [0.5 / y],
    "tanh": lambda m, y, a: [1 - y * y],
}


def partial_derivative(
    mode: PointwiseMode, m: Any, operands: Sequence[Any], options: Sequence[Any], position: int
) -> Derivative | None:
    """By the operand at `position`. None if it is zero everywhere."""
    duals = [Dual(m, value) for value in operands]
    duals[position].derivative = Derivative(1.0)
    result: Dual = MODES[mode].formula(DualMath(m), *duals, *options)
    return result.derivative


def _chained(partial: Any, inner: Derivative) -> Derivative:
    outer = partial if isinstance(partial, Derivative) else Derivative(partial)
    masks = [one.skipped for one in (outer, inner) if one.skipped is not None]
    skipped = functools.reduce(operator.or_, masks) if masks else None
    return Derivative(outer.slope * inner.slope, skipped)


def _sum(m: Any, terms: Sequence[Derivative]) -> Derivative | None:
    if len(terms) < 2:
        return terms[0] if terms else None
    first, second = terms
    slope = first.filled(m) + second.filled(m)
    if first.skipped is None or second.skipped is None:
        return Derivative(slope)
    return Derivative(slope, first.skipped & second.skipped)


def _applied(m: Any, function: Formula, partials: Formula | None, *operands: Any) -> "Dual":
    duals = [_as_dual(m, operand) for operand in operands]
    values = [dual.value for dual in duals]
    result = function(*values)
    if partials is None or all(dual.derivative is None for dual in duals):
        return Dual(m, result)
    terms = [
        _chained(partial, dual.derivative)
        for partial, dual in zip(partials(result, *values), duals, strict=True)
        if partial is not None and dual.derivative is not None
    ]
    return Dual(m, result, _sum(m, terms))


def _operator(
    function: Formula, partials: Formula | None = None, *, reflected: bool = False
) -> Any:
    def method(self: "Dual", *others: Any) -> "Dual":
        operands = (*others, self) if reflected else (self, *others)
        return _applied(self.m, function, partials, *operands)

    return method


def _arithmetic(function: Formula, partials: Formula) -> tuple[Any, Any]:
    return _operator(function, partials), _operator(function, partials, reflected=True)


class Dual:
    """A value of the backend `m`, with its derivative, which is None if that is zero everywhere."""

    def __init__(self, m: Any, value: Any, derivative: Derivative | None = None) -> None:
        self.m, self.value, self.derivative = m, value, derivative

    __add__, __radd__ = _arithmetic(operator.add, lambda y, a, b: [1.0, 1.0])
    __sub__, __rsub__ = _arithmetic(operator.sub, lambda y, a, b: [1.0, -1.0])
    __mul__, __rmul__ = _arithmetic(operator.mul, lambda y, a, b: [b, a])
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv, lambda y, a, b: [1 / b, -y / b])
    __neg__ = _operator(operator.neg, lambda y, a: [-1.0])
    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)
    __and__, __or__ = _operator(operator.and_), _operator(operator.or_)


def _as_dual(m: Any, value: Any) -> Dual:
    return value if isinstance(value, Dual) else Dual(m, value)


class DualMath:
    """A backend's `m`, carrying derivatives along."""

    def __init__(self, m: Any) -> None:
        self._m = m

    def __getattr__(self, primitive: str) -> Callable[..., Dual]:
        partials = functools.partial(_PARTIALS[primitive], self._m)
        return functools.partial(_applied, self._m, getattr(self._m, primitive), partials)

    def divide(self, a: Dual, b: Dual) -> Any:
        """Exact unless the argument is involved: floor(index / 41) must not fall short."""
        if a.derivative is None and b.derivative is None:
            return Dual(self._m, self._m.divide(a.value, b.value))
        return a / b

    def where(self, condition: Dual, chosen: Any, other: Any) -> Dual:
        holds = condition.value

        def partials(*_: Any) -> list[Derivative]:
            return [Derivative(1.0, skipped=holds == 0), Derivative(1.0, skipped=holds)]

        return _applied(self._m, functools.partial(self._m.where, holds), partials, chosen, other)

    def cast(self, dual: Dual, data_type: DataType) -> Dual:
        derivative = dual.derivative if data_type in FLOAT_TYPES else None
        return Dual(self._m, self._m.cast(dual.value, data_type), derivative)
