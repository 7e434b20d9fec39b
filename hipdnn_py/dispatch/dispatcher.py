"""Giving one problem to the best engine that can run it."""

import warnings
from typing import NamedTuple

import attrs

from hipdnn_py.dispatch.engine import Engine, Step
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import Registry, get_registry
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError, refuse, require
from hipdnn_py.ir import sizes
from hipdnn_py.ir.problems import Contraction, Problem

INVARIANT_TIER = "invariant"  # Its engines serve a batch-invariant graph, and no other.

_engines_warned_about: set[str] = set()


@attrs.frozen
class Choice:
    """The engine that runs a problem, and why each one before it does not."""

    engine_name: str
    step: Step
    passed_over: tuple[str, ...] = ()
    chosen_by: str = ""  # If not by the heuristic.
    is_substitute: bool = False  # A better engine took the problem, and then failed to build.


class Candidate(NamedTuple):
    engine: Engine
    key: KernelKey


def as_taken_by(engine: Engine, problem: Problem) -> Problem:
    """An engine that knows nothing of sizes gets plain integers."""
    needs_integers = sizes.is_tracing() and not getattr(engine, "takes_sizes", False)
    return sizes.fixed(problem) if needs_integers else problem


def _tier_of(engine: Engine) -> str:
    return engine.name.partition("_")[0]


@attrs.frozen
class Dispatcher:
    """A backend's engines on one target. A `tier` has each kind of problem that it can serve."""

    backend: str
    target: Target
    tier: str | None = None

    @property
    def registry(self) -> Registry:
        """Asking imports the backend, which a loaded plan may never need."""
        return get_registry(self.backend)

    @property
    def is_invariant(self) -> bool:
        return self.tier == INVARIANT_TIER

    def check_backend_and_tier(self) -> None:
        tiers = list(dict.fromkeys(map(_tier_of, self.registry.engines)))
        if INVARIANT_TIER in tiers:
            tiers.remove(INVARIANT_TIER)
        elif self.is_invariant:
            reason = f"the {self.backend} backend has no batch-invariant kernels"
            refuse(reason, ErrorCode.GRAPH_NOT_SUPPORTED)
        require(
            self.tier in (None, INVARIANT_TIER, *tiers),
            f"the {self.backend} backend has no tier {self.tier!r}; choose from {tiers}",
        )

    def check_support(self, problem: Problem) -> None:
        # Each reason is given once. Of the engines that share it, the last is the most general.
        refusals = {}
        for engine in self._engines_for(problem):
            answer = engine.check_support(as_taken_by(engine, problem), self.target)
            if answer.is_good():
                return
            refusals[answer.err_msg] = f"{engine.name}: {answer.err_msg}"
        raise HipdnnError(ErrorCode.GRAPH_NOT_SUPPORTED, self._none_can_run([*refusals.values()]))

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [
            Candidate(engine, key)
            for engine in self._engines_for(problem)
            if engine.check_support(as_taken_by(engine, problem), self.target).is_good()
            for key in engine.candidates(as_taken_by(engine, problem), self.target)
        ]

    def build(self, problem: Problem) -> Choice:
        """On the engine of highest priority that supports the problem and compiles."""
        passed_over = []
        failures: dict[str, HipdnnError] = {}
        for engine in self._engines_for(problem):
            answer = engine.check_support(as_taken_by(engine, problem), self.target)
            if answer.is_bad():
                passed_over.append(f"{engine.name}: {answer.err_msg}")
                continue
            try:
                step = self._step(engine, problem, None)
            except HipdnnError as failure:
                failures[engine.name] = failure
                passed_over.append(f"{engine.name}: {failure.err_msg}")
                continue
            _warn_once(failures, engine)
            return Choice(engine.name, step, tuple(passed_over), is_substitute=bool(failures))
        raise HipdnnError(
            ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, self._none_can_run(passed_over)
        ) from next(reversed(failures.values()), None)

    def build_exactly(self, candidate: Candidate, problem: Problem, chosen_by: str) -> Choice:
        step = self._step(candidate.engine, problem, candidate.key)
        return Choice(candidate.engine.name, step, chosen_by=chosen_by)

    def _step(self, engine: Engine, problem: Problem, key: KernelKey | None) -> Step:
        step = engine.build(as_taken_by(engine, problem), self.target, key)
        self.registry.note_built(step.kernels)
        return step

    def _engines_for(self, problem: Problem) -> list[Engine]:
        engines = [one for one in self.registry.engines if isinstance(problem, one.problem_type)]
        own = [one for one in engines if _tier_of(one) == self.tier]
        if own or (self.is_invariant and isinstance(problem, Contraction)):
            return own
        return [one for one in engines if _tier_of(one) != INVARIANT_TIER]

    def _none_can_run(self, reasons: list[str]) -> str:
        kind = "batch-invariant engine" if self.is_invariant else "engine"
        found = "; ".join(reasons) or f"it has no {kind} for this op"
        return f"the {self.backend} backend cannot run it ({found})"


def _warn_once(failures: dict[str, HipdnnError], substitute: Engine) -> None:
    for name in failures.keys() - _engines_warned_about:
        _engines_warned_about.add(name)
        message = f"{name} gives way to the slower {substitute.name}: {failures[name].err_msg}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
