"""The derivatives of pointwise formulas, found by running them on dual numbers.

At ties and kinks they are PyTorch's. A branch that is not taken is recorded as a mask, and not as a
derivative of 0, since 0 times a later infinite derivative would be NaN.
"""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, cast

import attrs

from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.scalar.variables import Math, T, Variable


@attrs.frozen
class Derivative(Generic[T]):
    """It is exactly 0 wherever `skipped` holds, and `value` may be anything there."""

    value: Variable[T] | float
    skipped: Variable[T] | None = None

    def with_zeros(self, m: Math[T]) -> Variable[T] | float:
        return self.value if self.skipped is None else m.where(self.skipped, 0.0, self.value)


@attrs.frozen
class Dual(Generic[T]):
    primal: Variable[T] | float
    derivative: Derivative[T] | None = None  # None if it is zero everywhere.


def _maximum_partials(m: Math[T], a: Variable[T], b: Variable[T]) -> list[Derivative[T]]:
    share = m.where(a == b, 0.5, 1.0)
    return [Derivative(share, skipped=a < b), Derivative(share, skipped=b < a)]


def _truncated(m: Math[T], x: Variable[T]) -> Variable[T]:
    return m.where(x < 0, m.ceil(x), m.floor(x))


_PIECEWISE_CONSTANT = ("<", "<=", ">", ">=", "==", "!=", "&", "|", "ceil", "floor", "floor_divide")
# Each other function's partial derivatives, from its result `y` and its operands. None is zero.
_PARTIALS: Mapping[str, Callable[..., Sequence[object]]] = {
    "+": lambda m, y, a, b: [1.0, 1.0],
    "-": lambda m, y, a, b: [1.0, -1.0],
    "*": lambda m, y, a, b: [b, a],
    "/": lambda m, y, a, b: [1 / b, -y / b],
    "abs": lambda m, y, a: [m.where(a > 0, 1.0, m.where(a < 0, -1.0, 0.0))],
    "cos": lambda m, y, a: [-m.sin(a)],
    "erf": lambda m, y, a: [2 / math.sqrt(math.pi) * m.exp(-a * a)],
    "exp": lambda m, y, a: [y],
    "expm1": lambda m, y, a: [m.exp(a)],
    "fmod": lambda m, y, a, b: [1.0, -_truncated(m, m.divide(a, b))],
    "log": lambda m, y, a: [1 / a],
    "log1p": lambda m, y, a: [1 / (1 + a)],
    "maximum": lambda m, y, a, b: _maximum_partials(m, a, b),
    "minimum": lambda m, y, a, b: _maximum_partials(m, b, a),
    "ndtr": lambda m, y, a: [m.normal_density(a)],
    "neg": lambda m, y, a: [-1.0],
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
    "where": lambda m, y, mask, a, b: [None, Derivative(1.0, mask == 0), Derivative(1.0, mask)],
}


def apply_formula(
    m: Math[T], mode: PointwiseMode, operands: Sequence[Dual[T]], options: Sequence[float | None]
) -> Dual[T]:
    """The mode's result, and its derivative by whatever those of the operands are by."""
    duals = _DualMath(m)
    result = mode.formula(duals, *(Variable(duals, operand) for operand in operands), *options)
    return cast(Variable[Dual[T]], result).value


class _DualMath(Math[Dual[T]]):
    """Passes each call on to another `Math`, followed by the calls that give its derivative."""

    def __init__(self, m: Math[T]) -> None:
        self._m = m

    def call(self, function: str, *operands: Variable[Dual[T]] | float) -> Variable[Dual[T]]:
        duals = [one.value if isinstance(one, Variable) else Dual(one) for one in operands]
        primals = [dual.primal for dual in duals]
        if function in _PIECEWISE_CONSTANT or not any(dual.derivative for dual in duals):
            return Variable(self, Dual(self._m.call(function, *primals)))
        # The operator is faster. Only indices need the exact one: floor(41 / 41) must not be 0.
        function = "/" if function == "divide" else function
        result = self._m.call(function, *primals)
        partials = _PARTIALS[function](self._m, result, *primals)
        terms = [
            _chain_rule(partial, dual.derivative)
            for partial, dual in zip(partials, duals, strict=True)
            if partial is not None and dual.derivative
        ]
        return Variable(self, Dual(result, functools.reduce(self._sum, terms) if terms else None))

    def _sum(self, first: Derivative[T], second: Derivative[T]) -> Derivative[T]:
        total = first.with_zeros(self._m) + second.with_zeros(self._m)
        if first.skipped is None or second.skipped is None:
            return Derivative(total)
        return Derivative(total, first.skipped & second.skipped)


def _chain_rule(partial: object, inner: Derivative[T]) -> Derivative[T]:
    outer = partial if isinstance(partial, Derivative) else Derivative(cast(Variable[T], partial))
    masks = [one.skipped for one in (outer, inner) if one.skipped is not None]
    skipped = functools.reduce(operator.or_, masks) if masks else None
    return Derivative(outer.value * inner.value, skipped)
