"""What formulas compute with. Running a formula does no arithmetic, but records it in a `Math`.

So one formula gives kernel source, operations of the IR, and derivatives.
"""

import functools
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")


class Math(Protocol[T]):
    """The `m` of a formula, where `m.exp(x)` is short for `m.call("exp", x)`."""

    def call(self, function: str, *operands: "Variable[T] | float") -> "Variable[T]":
        """`function` is a binary operator's symbol, or else a name as PyTorch has it.

        `ndtr` and `normal_density` are the standard normal's distribution and density.
        """

    def __getattr__(self, function: str) -> Callable[..., "Variable[T]"]:
        return functools.partial(self.call, function)


def _operator(symbol: str) -> Callable[["Variable[T]", "Variable[T] | float"], "Variable[T]"]:
    return lambda left, right: left.math.call(symbol, left, right)


def _reflected(symbol: str) -> Callable[["Variable[T]", float], "Variable[T]"]:
    return lambda right, left: right.math.call(symbol, left, right)


class Variable(Generic[T]):
    """`value` is how its `Math` knows it: by a name in source, for example."""

    def __init__(self, math: Math[T], value: T) -> None:
        self.math, self.value = math, value

    def __str__(self) -> str:
        return str(self.value)

    def __neg__(self) -> "Variable[T]":
        return self.math.call("neg", self)

    __add__, __radd__ = _operator("+"), _reflected("+")
    __sub__, __rsub__ = _operator("-"), _reflected("-")
    __mul__, __rmul__ = _operator("*"), _reflected("*")
    __truediv__, __rtruediv__ = _operator("/"), _reflected("/")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __and__, __or__ = _operator("&"), _operator("|")
