"""The skeleton of every engine in this backend.

`TritonEngine` answers the frontend's questions. For each one it makes a `Planner`, which is the
part that a family of kernels writes: its limits, its tilings, and the launches for one tiling.

A *signature* says what a kernel computes, and a *tiling* says how: tile sizes, warps and stages.
Together they make its `KernelKey`. Their fields appear in pins and in stored tuning results, so a
field cannot be renamed.
"""

import abc
import contextlib
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

import attrs

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import refuse, returns_error
from hipdnn_triton.runtime.launch import KeyRecord, TooLarge, TritonStep, kernel_key

ProblemT = TypeVar("ProblemT")
TilingT = TypeVar("TilingT", bound=KeyRecord)


class Planner(abc.ABC, Generic[ProblemT, TilingT]):
    """What one family of kernels can do with one problem on one target."""

    most_candidates: int | None = None  # How many of the tilings are offered for tuning.

    def __init__(self, problem: ProblemT, target: Target) -> None:
        self.problem = problem
        self.target = target

    @abc.abstractmethod
    def check(self) -> None:
        """Raises, with the reason, if the kernels cannot take the problem. Compiles nothing."""

    @abc.abstractmethod
    def signature(self) -> KeyRecord:
        """The signature of the main kernel."""

    @abc.abstractmethod
    def tilings(self) -> Iterable[TilingT]:
        """The tilings of the main kernel, likely fastest first. Compiles nothing."""

    @abc.abstractmethod
    def step(self, tiling: TilingT) -> TritonStep:
        """Compiles all the launches. If one raises `TooLarge`, the next tiling has a turn."""

    def key(self, tiling: TilingT) -> KernelKey:
        return kernel_key(self.signature(), tiling, self.target)

    def tiling_in(self, key: KernelKey) -> TilingT:
        """The inverse of `key`."""
        return next(tiling for tiling in self.tilings() if self.key(tiling) == key)

    def changed(self, key: KernelKey, changes: Mapping[str, object]) -> KernelKey | None:
        """The key for a pin that overrides some fields. None if the family allows no changes."""
        return None


@attrs.frozen
class TritonEngine(Generic[ProblemT, TilingT]):
    """A family of kernels as an `Engine` of the frontend."""

    name: str
    problem_type: type[ProblemT]
    planner: Callable[[ProblemT, Target], Planner[ProblemT, TilingT]]
    priority: int = attrs.field(kw_only=True)
    takes_sizes = True

    @returns_error
    def check_support(self, problem: ProblemT, target: Target) -> None:
        self.planner(problem, target).check()

    def candidates(self, problem: ProblemT, target: Target) -> list[KernelKey]:
        planner = self.planner(problem, target)
        tilings = itertools.islice(planner.tilings(), planner.most_candidates)
        return [planner.key(tiling) for tiling in tilings]

    def changed(
        self, problem: ProblemT, target: Target, kernel: KernelKey, changes: Mapping[str, object]
    ) -> KernelKey:
        key = self.planner(problem, target).changed(kernel, changes)
        return key or refuse(f"{self.name} builds only its own candidates")

    def build(self, problem: ProblemT, target: Target, kernel: KernelKey | None) -> TritonStep:
        """Builds the chosen kernel, or else the first tiling that fits the shared memory."""
        planner = self.planner(problem, target)
        if kernel is not None:
            return planner.step(planner.tiling_in(kernel))
        *preferred, last = planner.tilings()
        for tiling in preferred:
            with contextlib.suppress(TooLarge):
                return planner.step(tiling)
        return planner.step(last)
