"""A trace's guards as plain data, for a saved plan."""

import functools
from collections.abc import Callable, Collection

import attrs

from hipdnn_py.ir.sizes.programs import check_of, function_of
from hipdnn_py.ir.sizes.terms import Sizes, Terms
from hipdnn_py.ir.sizes.tracing import MODE, Guards, Range

Numbers = tuple[int, ...]


@attrs.frozen(slots=False)
class GuardTable:
    """The default is that of a graph with no sizes."""

    traced_at: tuple[tuple[str, int], ...] = ()
    # A formula, its bounds, and the values that it must not have.
    ranges: tuple[tuple[Terms, float, float, Numbers], ...] = ()
    # A cost model is code. Its formulas stand for it, with the values that it has accepted.
    choices: tuple[tuple[Numbers, tuple[Numbers, ...]], ...] = ()

    @classmethod
    def of(cls, guards: Guards, served: Collection[Sizes]) -> "GuardTable":
        """`served` has sizes that pass the guards. The table passes those, and perhaps others."""
        ranges = [(f, r.low, r.high, tuple(sorted(r.excluded))) for f, r in guards.ranges.items()]
        choices = [
            (numbers, tuple(sorted(set(map(function_of(numbers), [guards.values, *served])))))
            for _, numbers in guards.choices
        ]
        return cls(tuple(guards.values.items()), tuple(ranges), tuple(choices))

    def impose(self) -> None:
        """Makes them guards of the current trace, if there is one."""
        if isinstance(guards := MODE.get(), Guards):
            self._add_to(guards)

    @functools.cached_property
    def holds(self) -> Callable[[Sizes], bool | None]:
        self._add_to(guards := Guards(dict(self.traced_at)))
        return check_of(guards)

    def _add_to(self, guards: Guards) -> None:
        for formula, low, high, excluded in self.ranges:
            known = guards.ranges.get(formula, Range())
            bounds = max(low, known.low), min(high, known.high)
            guards.ranges[formula] = Range(*bounds, {*excluded, *known.excluded})
        guards.choices += [(_is_among({*accepted}), numbers) for numbers, accepted in self.choices]


def _is_among(accepted: Collection[Numbers]) -> Callable[..., bool]:
    return lambda *numbers: numbers in accepted
