"""Which engines there are, and which of them gets a problem."""

import functools
import importlib
import importlib.metadata
import importlib.util
import json
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import attrs

from hipdnn_py.dispatch.engine import Engine, Step
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError, require
from hipdnn_py.ir.problems import Problem

_BUILT_IN_BACKENDS = {"triton": "hipdnn_triton", "reference": "hipdnn_reference"}
_ENTRY_POINT_GROUP = "hipdnn_py.backends"
_KERNELS_LISTED = 4096


@attrs.frozen
class Choice:
    """The engine that runs a problem, and why each one before it does not."""

    engine: Engine
    step: Step
    passed_over: tuple[str, ...] = ()
    chosen_by: str = ""  # If not by the heuristic.


class Candidate(NamedTuple):
    engine: Engine
    key: KernelKey


class Registry:
    """The engines of one backend, and the kernels that they have built in this process."""

    def __init__(self, backend: str, engines: Iterable[Engine]) -> None:
        self.backend = backend
        self._engines: list[Engine] = []
        self._built: dict[KernelKey, None] = {}
        self._warned_about: set[str] = set()
        for engine in engines:
            self.register(engine)

    @property
    def engines(self) -> tuple[Engine, ...]:
        """By priority, and then in order of registration."""
        return tuple(self._engines)

    def register(self, engine: Engine) -> None:
        """Offer an engine the problems of every graph that is built from now on."""
        missing = [name for name in vars(Engine) if name[0] != "_" and not hasattr(engine, name)]
        require(not missing, f"{type(engine).__name__} is no engine: it lacks {', '.join(missing)}")
        require(
            all(other.name != engine.name for other in self._engines),
            f"the {self.backend} backend already has an engine named {engine.name!r}",
        )
        self._engines = sorted([*self._engines, engine], key=lambda one: -one.priority)

    def kernels(
        self, where: Callable[[KernelKey], object] = bool, /, **fields: Any
    ) -> list[KernelKey]:
        """Those built so far that pass `where`, and have these values in their key or its parts."""

        def matches(key: KernelKey) -> bool:
            parts = dict(key.signature.fields + key.algorithm.fields)
            found = {**parts, "arch": key.arch, "identifier": key.identifier}
            return all(name in found and found[name] == fields[name] for name in fields)

        return [key for key in list(self._built) if matches(key) and where(key)]

    def to_json(self) -> str:
        engines = [{"name": engine.name, "priority": engine.priority} for engine in self._engines]
        kernels = [key.to_dict() for key in self.kernels()]
        return json.dumps({"backend": self.backend, "engines": engines, "kernels": kernels})

    # What a graph's build asks.

    def _check_support(self, problem: Problem, target: Target) -> None:
        refusals = []
        for engine in self._engines_for(problem):
            answer = engine.check_support(problem, target)
            if answer.is_good():
                return
            refusals.append(f"{engine.name}: {answer.err_msg}")
        raise HipdnnError(ErrorCode.GRAPH_NOT_SUPPORTED, self._none_can_run(refusals))

    def _candidates(self, problem: Problem, target: Target) -> list[Candidate]:
        return [
            Candidate(engine, key)
            for engine in self._engines_for(problem)
            if engine.check_support(problem, target).is_good()
            for key in engine.candidates(problem, target)
        ]

    def _build(self, problem: Problem, target: Target) -> Choice:
        passed_over = []
        failures: dict[str, HipdnnError] = {}
        for engine in self._engines_for(problem):
            answer = engine.check_support(problem, target)
            if answer.is_bad():
                passed_over.append(f"{engine.name}: {answer.err_msg}")
                continue
            try:
                step = self._step(engine, problem, target, None)
            except HipdnnError as failure:
                failures[engine.name] = failure
                passed_over.append(f"{engine.name}: {failure.err_msg}")
                continue
            self._warn_once(failures, engine)
            return Choice(engine, step, tuple(passed_over))
        raise HipdnnError(
            ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, self._none_can_run(passed_over)
        ) from next(reversed(failures.values()), None)

    def _build_exactly(
        self, candidate: Candidate, problem: Problem, target: Target, chosen_by: str
    ) -> Choice:
        step = self._step(candidate.engine, problem, target, candidate.key)
        return Choice(candidate.engine, step, chosen_by=chosen_by)

    def _step(
        self, engine: Engine, problem: Problem, target: Target, key: KernelKey | None
    ) -> Step:
        step = engine.build(problem, target, key)
        self._built.update(dict.fromkeys(step.kernels))
        if len(self._built) > _KERNELS_LISTED:
            self._built = dict.fromkeys(list(self._built)[-_KERNELS_LISTED:])
        return step

    def _engines_for(self, problem: Problem) -> list[Engine]:
        return [engine for engine in self._engines if isinstance(problem, engine.problem_type)]

    def _none_can_run(self, reasons: list[str]) -> str:
        found = "; ".join(reasons) or "it has no engine for this op"
        return f"the {self.backend} backend cannot run it ({found})"

    def _warn_once(self, failures: dict[str, HipdnnError], substitute: Engine) -> None:
        for name in failures.keys() - self._warned_about:
            self._warned_about.add(name)
            message = f"{name} gives way to the slower {substitute.name}: {failures[name].err_msg}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


def default_backend(target: Target) -> str:
    if chosen := os.environ.get("HIPDNN_PY_BACKEND"):
        return chosen
    if not target.is_gpu:
        return "reference"
    if importlib.util.find_spec("triton") is None:
        message = "Triton is not installed, so the slow reference backend runs on this GPU"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return "reference"
    return "triton"


def get_registry(backend: str = "triton") -> Registry:
    """The one registry of a backend."""
    return _imported(backend)


@functools.cache
def _imported(backend: str) -> Registry:
    """A backend is a module whose `ENGINES` lists its engines."""
    modules = _BUILT_IN_BACKENDS
    if backend not in modules:
        plugins = importlib.metadata.entry_points(group=_ENTRY_POINT_GROUP)
        modules = {**modules, **{plugin.name: plugin.module for plugin in plugins}}
    require(backend in modules, f"there is no backend {backend!r}; choose from {list(modules)}")
    try:
        return Registry(backend, importlib.import_module(modules[backend]).ENGINES)
    except ImportError as failure:
        message = f"the {backend} backend cannot be imported: {failure}"
        raise HipdnnError(ErrorCode.HIPDNN_BACKEND_ERROR, message) from failure
