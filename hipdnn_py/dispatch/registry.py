"""Which backends and engines there are."""

import functools
import importlib
import importlib.metadata
import importlib.util
import json
import os
import warnings
from collections.abc import Callable, Iterable

from hipdnn_py.common.garbage import uncollected
from hipdnn_py.dispatch.engine import Engine
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError, require

_BUILT_IN_BACKENDS = {"triton": "hipdnn_triton", "reference": "hipdnn_reference"}
_ENTRY_POINT_GROUP = "hipdnn_py.backends"
_KERNELS_LISTED = 4096


class Registry:
    """The engines of one backend, and the kernels that they have built in this process."""

    def __init__(
        self,
        backend: str,
        engines: Iterable[Engine],
        fuses: bool = True,
        fingerprint: Callable[[], str] | None = None,
    ) -> None:
        self.backend = backend
        self.fuses = fuses  # If not, its engines get the IR as it was lowered, one operation each.
        self._engines: list[Engine] = []
        self._built: dict[KernelKey, None] = {}
        for engine in engines:
            self.register(engine)
        self._own_engines, self._fingerprint = self.engines, fingerprint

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

    def unregister(self, engine: Engine) -> None:
        """Withdraw an engine. Graphs that are already built keep their kernels."""
        require(engine in self._engines, f"the {self.backend} backend has no such engine")
        self._engines = [other for other in self._engines if other is not engine]

    def kernels(
        self, where: Callable[[KernelKey], object] = bool, /, **fields: object
    ) -> list[KernelKey]:
        """Those built so far that pass `where`, and have these values in their key or its parts."""

        def matches(key: KernelKey) -> bool:
            parts = key.signature.fields | key.algorithm.fields
            found = {**parts, "arch": key.arch, "identifier": key.identifier}
            return all(name in found and found[name] == fields[name] for name in fields)

        return [key for key in list(self._built) if matches(key) and where(key)]

    def to_json(self) -> str:
        """Lists the engines, and the keys of the kernels that they have built."""
        engines = [{"name": engine.name, "priority": engine.priority} for engine in self._engines]
        kernels = [key.to_dict() for key in self.kernels()]
        return json.dumps({"backend": self.backend, "engines": engines, "kernels": kernels})

    def fingerprint(self) -> str | None:
        """It changes with all that decides the backend's kernels. None if we cannot know that."""
        if self._fingerprint is None or self.engines != self._own_engines:
            return None
        return self._fingerprint()

    def note_built(self, keys: Iterable[KernelKey]) -> None:
        """Add to what `kernels` lists."""
        self._built.update(dict.fromkeys(keys))
        if len(self._built) > _KERNELS_LISTED:
            self._built = dict.fromkeys(list(self._built)[-_KERNELS_LISTED:])


def default_backend(target: Target) -> str:
    if chosen := os.environ.get("HIPDNN_PY_BACKEND"):
        return chosen
    if target.is_absent:
        return "triton"
    if not target.is_gpu:
        return "reference"
    if importlib.util.find_spec("triton") is None:
        message = "Triton is not installed, so the slow reference backend runs on this GPU"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return "reference"
    return "triton"


def get_registry(backend: str = "triton") -> Registry:
    """The registry of a backend: "triton", "reference", or one that a package brings."""
    return _imported(backend)


@functools.cache
@uncollected()
def _imported(backend: str) -> Registry:
    """A backend is a module whose `ENGINES` lists its engines."""
    modules = _BUILT_IN_BACKENDS
    if backend not in modules:
        plugins = importlib.metadata.entry_points(group=_ENTRY_POINT_GROUP)
        modules = {**modules, **{plugin.name: plugin.module for plugin in plugins}}
    require(backend in modules, f"there is no backend {backend!r}; choose from {list(modules)}")
    try:
        module = importlib.import_module(modules[backend])
    except ImportError as failure:
        message = f"the {backend} backend cannot be imported: {failure}"
        raise HipdnnError(ErrorCode.HIPDNN_BACKEND_ERROR, message) from failure
    fuses, fingerprint = getattr(module, "FUSES", True), getattr(module, "fingerprint", None)
    return Registry(backend, module.ENGINES, fuses, fingerprint)
