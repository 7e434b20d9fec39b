"""What a decision on a size does: it is refused, taken from the hint, or taken and guarded."""

import contextlib
import contextvars
import itertools
import math
from collections.abc import Callable, Iterator

import attrs

from hipdnn_py.ir.sizes import terms as formulas
from hipdnn_py.ir.sizes.terms import Sizes, Terms

SMALLEST_TRACED = 2  # A trace has plain integers for 0 and 1, at which so much is different.
_TRACE_NUMBERS = itertools.count(2**62)


@attrs.define
class Range:
    low: float = -math.inf
    high: float = math.inf
    excluded: set[int] = attrs.Factory(set)


class Guards:
    """The range of each formula that a trace decided on, in the order of their first use."""

    def __init__(self, values: Sizes) -> None:
        self.values = values  # Of the sizes that are traced.
        self.ranges: dict[Terms, Range] = {}
        # Each says, from its numbers, whether what a cost model chose is still a good choice.
        self.choices: list[tuple[Callable[..., bool], tuple[int, ...]]] = []
        self._number = next(_TRACE_NUMBERS)

    def __hash__(self) -> int:
        return self._number

    def note_nonnegative(self, terms: Terms) -> None:
        if _least(terms) >= 0:
            return
        formula, factor, constant = _split(terms)
        found = self.ranges.setdefault(formula, Range())
        if factor > 0:
            found.low = max(found.low, -(constant // factor))
        else:
            found.high = min(found.high, constant // -factor)

    def note_zero(self, terms: Terms, is_zero: bool) -> None:
        formula, factor, constant = _split(terms)
        negated = formulas.add((), terms, -1)
        if constant % factor or max(_least(terms), _least(negated)) > 0:
            return  # It is never 0.
        found = self.ranges.setdefault(formula, Range())
        if is_zero:
            found.low = found.high = -constant // factor
        else:
            found.excluded.add(-constant // factor)

    def __str__(self) -> str:
        parts = [_described(*item) for item in self.ranges.items()]
        return ", ".join(parts + ["while its tilings suit"] * bool(self.choices))


def _split(terms: Terms) -> tuple[Terms, int, int]:
    """Into `factor * formula + constant`, so that alike conditions share their formula."""
    constant = formulas.constant_part(terms)
    varying = terms[1:] if constant else terms
    factor = math.gcd(*(coefficient for _, coefficient in varying))
    factor = factor if varying[-1][1] > 0 else -factor
    return formulas.scaled_down(varying, factor), factor, constant


def _least(terms: Terms) -> float:
    """A lower bound that is quick to see."""
    if any(atoms and (c < 0 or any(atom.function for atom in atoms)) for atoms, c in terms):
        return -math.inf
    return sum(coefficient * SMALLEST_TRACED ** len(atoms) for atoms, coefficient in terms)


def _described(formula: Terms, found: Range) -> str:
    text = formulas.text_of(formula)
    if found.low == found.high:
        return f"{text} == {found.low}"
    excluded = sorted(value for value in found.excluded if found.low <= value <= found.high)
    low = f"{found.low} <= " if found.low > -math.inf else ""
    high = f" <= {found.high}" if found.high < math.inf else ""
    return f"{low}{text}{high}" + (
        f" but not {' or '.join(map(str, excluded))}" if excluded else ""
    )


# `Guards` in a trace, True while hints may decide, and False in the user's own code.
MODE = contextvars.ContextVar[Guards | bool]("mode", default=False)


def is_tracing() -> bool:
    return isinstance(MODE.get(), Guards)


def traced_values() -> Sizes:
    """There are none outside a trace."""
    mode = MODE.get()
    return mode.values if isinstance(mode, Guards) else {}


@contextlib.contextmanager
def in_mode(mode: Guards | bool) -> Iterator[None]:
    token = MODE.set(mode)
    try:
        yield
    finally:
        MODE.reset(token)


def estimating() -> contextlib.AbstractContextManager[None]:
    """For work that a trace does again for each variant, such as inferring a result's shape."""
    return in_mode(MODE.get() or True)
