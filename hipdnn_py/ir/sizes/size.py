"""An integer that knows its formula."""

import functools
import math
import numbers
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import attrs

from hipdnn_py.errors import refuse, require
from hipdnn_py.ir.sizes import terms as formulas
from hipdnn_py.ir.sizes.terms import NO_MAX, ON_INTEGERS, Atom, Symbol, Terms
from hipdnn_py.ir.sizes.tracing import MODE, Guards

_USUAL_HINT = 1024
# In a trace a size prints between these, which is no Python. So generated code cannot keep its
# value by mistake, with no guard.
MARKS = "\u2039\u203a"

# It must not really be an `int`, since C code would read the value with no guard.
if TYPE_CHECKING:
    _Integer = int
    _Float = float
else:
    _Integer = _Float = object

Operator = Callable[[int, int], int]


def _arithmetic(on_values: Operator, on_terms: Callable[[Terms, Terms], Terms]) -> Operator:
    def apply(left: int, right: int) -> int:
        if not (isinstance(left, numbers.Integral) and isinstance(right, numbers.Integral)):
            return _with_other(on_values, left, right)
        value = on_values(value_of(left), value_of(right))
        return from_terms(on_terms(terms_of(left), terms_of(right)), value)

    return apply


def _with_other(on_values: Operator, left: object, right: object) -> int:
    """Arithmetic with a float fixes the size."""
    if isinstance(left, float | Size) and isinstance(right, float | Size):
        return on_values(float(left), float(right))  # type: ignore[arg-type]
    return NotImplemented  # type: ignore[no-any-return]


def _reflected(apply: Operator) -> Operator:
    return lambda right, left: apply(left, right)


def _comparison(sign: int, margin: int) -> Callable[[int, int], bool]:
    """The one that says `sign * (self - other) >= margin`."""

    def compare(size: int, other: int) -> bool:
        if isinstance(other, float):
            if abs(other) == float("inf"):
                return sign * other < 0
            other = -int(-other // 1) if (sign > 0) != bool(margin) else int(other // 1)
        if not isinstance(other, numbers.Integral):
            return NotImplemented  # type: ignore[no-any-return]
        return _is_nonnegative(sign * (size - other) - margin)

    return compare


_add = _arithmetic(operator.add, formulas.add)
_subtract = _arithmetic(operator.sub, lambda left, right: formulas.add(left, right, -1))
_multiply = _arithmetic(operator.mul, formulas.multiply)
_floor_divide = _arithmetic(operator.floordiv, formulas.floor_divide)


class Size(_Integer):
    """A dim that may be different at each `execute`, which reads it from the buffers.

    Sums, differences, products and `//` of sizes and integers are sizes too. A size has no value
    while you declare the graph, so Python cannot branch on it or loop over it.

    Args:
        name: Messages use it. Sizes that have the same name are the same size.
        hint: A usual value. `build` checks the graph at it, and compiles for it.
        min: The least value that `execute` accepts.
        max: The greatest. `Graph.build_variants` needs it.
    """

    __slots__ = ("terms", "value")
    __array_ufunc__ = None  # NumPy's numbers then leave the operator to us.

    terms: Terms
    value: int  # At the hints, or in a trace at the sizes that are traced.

    def __init__(
        self, name: str, hint: int | None = None, *, min: int = 0, max: int | None = None
    ) -> None:
        require(isinstance(name, str) and name, f"a size's name is {name!r}; it must be some text")
        for what, bound in {"hint": hint, "min": min, "max": max}.items():
            is_whole = isinstance(bound, numbers.Integral) and not isinstance(bound, Size | bool)
            is_valid = bound is None or (is_whole and 0 <= bound <= NO_MAX)
            require(
                is_valid, f"{what} of size {name!r} is {bound!r}; it must be 0 or more, and whole"
            )
        least, most = int(min or 0), NO_MAX if max is None else int(max)
        hint = sorted([least, _USUAL_HINT, most])[1] if hint is None else int(hint)
        require(least <= hint <= most, f"size {name!r} needs min <= hint <= max")
        symbol = Symbol(name, hint, least, most)
        self.terms, self.value = formulas.of_atom(Atom("", symbol=symbol)), hint

    def __reduce__(self) -> tuple[Callable[[Terms, int], int], tuple[Terms, int]]:
        return from_terms, (self.terms, self.value)

    def __repr__(self) -> str:
        if isinstance(MODE.get(), Guards):
            return f"{MARKS[0]}{self.value}{MARKS[1]}"
        return formulas.text_of(self.terms)

    def __format__(self, specification: str) -> str:
        return repr(self)

    # Arithmetic takes no decision.

    __add__, __radd__ = _add, _reflected(_add)
    __sub__, __rsub__ = _subtract, _reflected(_subtract)
    __mul__, __rmul__ = _multiply, _reflected(_multiply)
    __floordiv__, __rfloordiv__ = _floor_divide, _reflected(_floor_divide)

    def __mod__(self, divisor: int) -> int:
        return self - self // divisor * divisor

    def __rmod__(self, number: int) -> int:
        return number - number // self * self

    def __divmod__(self, divisor: int) -> tuple[int, int]:
        return self // divisor, self % divisor

    def __rdivmod__(self, number: int) -> tuple[int, int]:
        return number // self, number % self

    def __neg__(self) -> int:
        return 0 - self

    def __rlshift__(self, number: int) -> int:
        return number * _call("power_of_2", self)

    def __pow__(self, exponent: int) -> int:  # type: ignore[override]
        if type(exponent) is int and exponent >= 0:
            return math.prod([self] * exponent)
        return int(self) ** exponent  # type: ignore[no-any-return]

    @property
    def known_factor(self) -> int:
        """An integer that divides it at all sizes."""
        return math.gcd(*(coefficient for _, coefficient in self.terms))

    def bit_length(self) -> int:
        """As an integer's."""
        return _call("bit_length", self)

    # These take one, and a trace guards it.

    __ge__, __gt__ = _comparison(sign=1, margin=0), _comparison(sign=1, margin=1)
    __le__, __lt__ = _comparison(sign=-1, margin=0), _comparison(sign=-1, margin=1)

    def __eq__(self, other: object) -> bool:
        """Outside a trace, a symbol equals only itself. The hints decide for rounded quotients."""
        if isinstance(other, float) and other.is_integer():
            other = int(other)
        if not isinstance(other, int | numbers.Integral):
            return NotImplemented
        if isinstance(other, Size) and other.terms == self.terms:
            return True
        difference = self - other
        if not isinstance(difference, Size):
            return difference == 0
        if isinstance(guards := MODE.get(), Guards):
            guards.note_zero(difference.terms, difference.value == 0)
        elif not any(atom.function for atom in formulas.atoms_in(difference.terms)):
            return False
        return difference.value == 0

    def __hash__(self) -> int:
        """All of a trace's sizes collide, so a set compares them, and the trace guards that.

        A set never finds a size equal to a plain integer, or to a size of another trace.
        """
        return hash(MODE.get())

    def __bool__(self) -> bool:
        return self != 0

    def __abs__(self) -> int:
        return self if self >= 0 else -self

    # These fix the size, so that a trace serves only this one value.

    def __index__(self) -> int:
        if not (mode := MODE.get()):
            _refuse_decision(self)
        if isinstance(mode, Guards):
            mode.note_zero(formulas.add(self.terms, formulas.of_constant(-self.value)), True)
        return self.value

    def __truediv__(self, divisor: float) -> float:
        return float(self) / divisor

    def __rtruediv__(self, number: float) -> float:
        return number / float(self)


numbers.Integral.register(Size)


@attrs.frozen
class Ratio(_Float):  # type: ignore[override]  # mypy takes attrs to add an order.
    """A float constant that follows from sizes, such as the factor of a mean."""

    numerator: int
    denominator: int

    def __float__(self) -> float:
        return int(self.numerator) / int(self.denominator)

    @property
    def bits(self) -> int:
        """As a size, which a kernel takes as an int64 and reads as a float64."""
        return _call("ratio_bits", self.numerator, self.denominator)


def ratio(numerator: int, denominator: int) -> float:
    """As `/`, without fixing a size."""
    if isinstance(numerator, Size) or isinstance(denominator, Size):
        return Ratio(numerator, denominator)
    return numerator / denominator


def minimum(*sizes: int) -> int:
    """As `min`, with no guard."""
    return functools.reduce(functools.partial(_call, "min"), sizes)


def maximum(*sizes: int) -> int:
    """As `max`, with no guard."""
    return functools.reduce(functools.partial(_call, "max"), sizes)


def _call(function: str, *operands: int) -> int:
    value = ON_INTEGERS[function](*map(value_of, operands))
    if not any(isinstance(operand, Size) for operand in operands):
        return value
    if function in ("min", "max") and not isinstance(operands[0] - operands[1], Size):
        return operands[0] + (value - value_of(operands[0]))
    return from_terms(formulas.of_atom(Atom(function, tuple(map(terms_of, operands)))), value)


def _is_nonnegative(size: int) -> bool:
    if isinstance(size, Size):
        if not (mode := MODE.get()):
            _refuse_decision(size)
        if isinstance(mode, Guards):
            mode.note_nonnegative(terms_of(size if size.value >= 0 else -1 - size))
    return value_of(size) >= 0


def _refuse_decision(size: Size) -> NoReturn:
    names = sorted({atom.symbol.name for atom in formulas.atoms_in(size.terms)} - {""})
    refuse(f"size {names[0]!r} has no value until execute, so Python cannot compare or convert it")


def value_of(size: int) -> int:
    return size.value if isinstance(size, Size) else int(size)


def terms_of(size: int) -> Terms:
    return size.terms if isinstance(size, Size) else formulas.of_constant(int(size))


def from_terms(terms: Terms, value: int) -> int:
    """A plain integer if the terms are constant."""
    if formulas.is_constant(terms):
        return value
    size: Size = object.__new__(Size)
    size.terms, size.value = terms, value
    return size


def of_symbol(symbol: Symbol, value: int) -> Size:
    size = from_terms(formulas.of_atom(Atom("", symbol=symbol)), value)
    assert isinstance(size, Size)
    return size


ON_SIZES = {**ON_INTEGERS, "min": minimum, "max": maximum}
