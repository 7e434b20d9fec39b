"""The variants of something that is built from sizes, each with the guards under which it holds."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import attrs

from hipdnn_py.errors import HipdnnError
from hipdnn_py.ir.sizes.programs import check_of
from hipdnn_py.ir.sizes.size import MARKS, of_symbol
from hipdnn_py.ir.sizes.terms import Sizes, Symbol
from hipdnn_py.ir.sizes.tracing import SMALLEST_TRACED, Guards, Range, in_mode

T = TypeVar("T")

MOST_VARIANTS = 256  # Past this, the one that was used longest ago goes.
SIZES_KEPT = 128  # So many of the latest sizes pass no guards again.


@attrs.frozen(eq=False)
class Variant(Generic[T]):
    guards: Guards
    holds: Callable[[Sizes], bool | None]
    built: T


class Variants(Generic[T]):
    """`build` takes the sizes of a trace. Threads may share this."""

    def __init__(
        self, build: Callable[[Sizes], T], sizes_to_trace: Callable[[Sizes], Sizes] = dict
    ) -> None:
        """`sizes_to_trace` may name other sizes, whose variant is at hand and should serve."""
        self._build, self._sizes_to_trace, self._lock = build, sizes_to_trace, threading.RLock()
        self.found: list[Variant[T]] = []  # The latest in use first. It is replaced, never changed.

    def at(self, sizes: Sizes) -> T:
        """The variant whose guards these sizes pass. It is built if there is none."""
        return self.variant_at(sizes).built

    def variant_at(self, sizes: Sizes) -> Variant[T]:
        found = self.found
        return found[0] if found and found[0].holds(sizes) else self._other(sizes)

    def known_at(self, sizes: Sizes) -> T | None:
        """As `at`, but None in place of a build."""
        if self.found and (latest := self.found[0]).holds(sizes):
            return latest.built
        return self.at(sizes) if self._known(sizes) else None

    def _other(self, sizes: Sizes) -> Variant[T]:
        variant = self._known(sizes)
        with self._lock:
            variant = variant or self._known(sizes) or self._new(sizes)
            others = [other for other in self.found if other is not variant]
            self.found = [variant, *others[: MOST_VARIANTS - 1]]
        return variant

    def _known(self, sizes: Sizes) -> Variant[T] | None:
        return next((variant for variant in self.found if variant.holds(sizes)), None)

    def _new(self, sizes: Sizes) -> Variant[T]:
        variant = self._traced(traced := self._sizes_to_trace(sizes))
        return variant if traced == sizes or variant.holds(sizes) else self._traced(sizes)

    def _traced(self, sizes: Sizes) -> Variant[T]:
        guards, traced = Guards(sizes), dict(sizes)
        for name, value in sizes.items():
            size = of_symbol(Symbol(name), value)
            if value < SMALLEST_TRACED:
                guards.ranges[size.terms] = Range(value, value)
            else:
                guards.ranges[size.terms], traced[name] = Range(low=SMALLEST_TRACED), size
        try:
            with in_mode(guards):
                built = self._build(traced)
        except HipdnnError as failure:
            message = failure.err_msg.translate(dict.fromkeys(map(ord, MARKS)))
            raise HipdnnError(failure.code, message) from failure.__cause__
        return Variant(guards, check_of(guards), built)
