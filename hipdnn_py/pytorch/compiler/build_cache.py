"""What was worked out for one aten graph, kept on disk for the next process.

An entry's name is a digest of all that it depends on, so none is ever stale. Entries are pickles,
as are those of PyTorch's beside which they lie.
"""

import contextlib
import functools
import gzip
import hashlib
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import attrs
import torch
from torch.fx import GraphModule

import hipdnn_py
from hipdnn_py.common.files import digest_of_sources, write_atomically
from hipdnn_py.common.garbage import uncollected
from hipdnn_py.dispatch.launches import CompiledStep
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import HipdnnError
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.pytorch.compiler import stored_graphs, torch_internals
from hipdnn_py.pytorch.compiler.input_layouts import Layouts
from hipdnn_py.pytorch.compiler.partition import Objections, Part
from hipdnn_py.pytorch.compiler.region_build import Interface, RegionBuild
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.runtime.saved_plan import SavedStep

_MISSING_OR_DAMAGED = (OSError, EOFError, zlib.error)


@functools.cache
def our_fingerprint() -> str:
    return digest_of_sources(Path(hipdnn_py.__file__).parent)


class _StoredRegion(NamedTuple):
    interface: Interface
    schedule: Schedule
    steps: list[SavedStep]


@attrs.frozen
class BuildCache:
    _folder: Path
    _target: Target

    @classmethod
    def of(cls, module: GraphModule, selector: Selector) -> "BuildCache | None":
        """None if nothing of this graph may be kept."""
        dispatcher, root = selector.dispatcher, torch_internals.cache_folder()
        # On AMD's GPUs we leave launching to Triton, since our own launcher has never run on one.
        if root is None or selector.tune or not dispatcher.target.arch.startswith("sm_"):
            return None
        backend, graph = dispatcher.registry.fingerprint(), stored_graphs.stored(module)
        if backend is None or graph is None:
            return None
        name = _name_for(our_fingerprint(), backend, torch.__version__, dispatcher, graph.nodes)
        return cls(root / "hipdnn" / name, dispatcher.target)

    def objections(self, flags: Flags, find: Callable[[], Objections]) -> Objections:
        name = _name_for(flags)
        if isinstance(entry := self._read(name), dict):
            return entry
        self._write(name, objections := find())
        return objections

    def region(
        self, part: Part, layouts: Layouts, flags: Flags, build: Callable[[], RegionBuild]
    ) -> RegionBuild:
        name = _name_for(part, layouts, flags)
        if isinstance(entry := self._read(name), _StoredRegion):
            interface, schedule, steps = entry
            return RegionBuild(interface, schedule, [step.loaded(self._target) for step in steps])
        interface, schedule, choices = built = build()
        # A kernel may have failed for a passing reason, so its slower substitute is not kept.
        if all(isinstance(one.step, CompiledStep) and not one.is_substitute for one in choices):
            with contextlib.suppress(HipdnnError):  # An instrumented kernel needs its backend.
                self._write(name, _StoredRegion(interface, schedule, [*map(SavedStep.of, choices)]))
        return built

    @uncollected()
    def _read(self, name: str) -> object:
        try:
            data = gzip.decompress((self._folder / name).read_bytes())
        except _MISSING_OR_DAMAGED:
            return None
        return pickle.loads(data) if data else None

    def _write(self, name: str, entry: object) -> None:
        data = gzip.compress(pickle.dumps(entry), compresslevel=0)  # It adds a checksum.
        with contextlib.suppress(OSError):  # The model must run even if the disk is full.
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / name, data)


def _name_for(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()
