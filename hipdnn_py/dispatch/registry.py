"""Which engines there are, and which of them gets a problem."""

import functools
import importlib
import importlib.metadata
import importlib.util
import os
import warnings
from collections.abc import Iterable

import attrs

from hipdnn_py.dispatch.engine import Engine, Step
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError, require
from hipdnn_py.nodes.base import Problem

_BUILT_IN_BACKENDS = {"triton": "hipdnn_triton", "reference": "hipdnn_reference"}
_ENTRY_POINT_GROUP = "hipdnn_py.backends"


@attrs.frozen
class Choice:
    """The engine that runs a problem, and why each one before it does not."""

    engine: Engine
    step: Step
    passed_over: tuple[str, ...]


class Registry:
    """The engines of one backend, by priority and then in order of registration."""

    def __init__(self, backend: str, engines: Iterable[Engine]) -> None:
        self.backend = backend
        self._engines = sorted(engines, key=lambda engine: -engine.priority)
        self._warned_about: set[str] = set()

    def check_support(self, problem: Problem, target: Target) -> None:
        refusals = []
        for engine in self._candidates(problem):
            answer = engine.check_support(problem, target)
            if answer.is_good():
                return
            refusals.append(f"{engine.name}: {answer.err_msg}")
        raise HipdnnError(ErrorCode.GRAPH_NOT_SUPPORTED, self._none_can_run(refusals))

    def build(self, problem: Problem, target: Target) -> Choice:
        passed_over = []
        failures: dict[str, HipdnnError] = {}
        for engine in self._candidates(problem):
            answer = engine.check_support(problem, target)
            if answer.is_bad():
                passed_over.append(f"{engine.name}: {answer.err_msg}")
                continue
            try:
                step = engine.build(problem, target)
            except HipdnnError as failure:
                failures[engine.name] = failure
                passed_over.append(f"{engine.name}: {failure.err_msg}")
                continue
            self._warn_once(failures, engine)
            return Choice(engine, step, tuple(passed_over))
        raise HipdnnError(
            ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, self._none_can_run(passed_over)
        ) from next(reversed(failures.values()), None)

    def _candidates(self, problem: Problem) -> list[Engine]:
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


@functools.cache
def registry_of(backend: str) -> Registry:
    """Import a backend: a module whose `ENGINES` lists its engines."""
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
