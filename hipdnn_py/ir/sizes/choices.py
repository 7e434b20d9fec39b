"""Choosing by a cost model. Its comparisons are too many, and too fine, to become guards."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import TypeVar

from hipdnn_py.ir.sizes.size import Size, value_of
from hipdnn_py.ir.sizes.tracing import MODE, Guards

T = TypeVar("T")

_TOLERANCE = 1.02
_ANSWERS_KEPT = 256


def ranked(costs_at: Callable[..., Mapping[T, float]], *numbers: int) -> list[T]:
    """The choices that `costs_at(*numbers)` has, the cheapest first.

    A trace then serves the sizes at which the first one costs at most 2% more than the cheapest.
    So `costs_at` must depend on no size but the numbers, which it gets as plain integers.
    """
    costs = costs_at(*map(value_of, numbers))
    choices = sorted(costs, key=costs.__getitem__)

    def is_fast_enough(*others: int) -> bool:
        costs = costs_at(*others)
        return costs.get(choices[0], math.inf) <= _TOLERANCE * min(costs.values())

    guards = MODE.get()
    if choices and isinstance(guards, Guards) and any(isinstance(one, Size) for one in numbers):
        guards.choices.append((functools.lru_cache(_ANSWERS_KEPT)(is_fast_enough), numbers))
    return choices
