"""Keeping AOTAutograd's graphs in PyTorch's cache on disk, so that the next process need not trace.

Only the aten graphs are kept here. `build_cache.py` keeps their regions, which are built later.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence

import torch
from torch.fx import GraphModule

from hipdnn_py.pytorch.compiler import stored_graphs, torch_internals
from hipdnn_py.pytorch.compiler.build_cache import our_fingerprint
from hipdnn_py.pytorch.compiler.finding_attention import attend, laid_out
from hipdnn_py.pytorch.compiler.finding_projections import joined_linear
from hipdnn_py.pytorch.compiler.program import Program
from hipdnn_py.pytorch.compiler.settings import Flags, Settings

_KNOWN_NAMESPACES = ("aten", "prims", "hipdnn")
_DEVICE_KINDS = ("cpu", "cuda")
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_OUR_CALLS = (attend, laid_out, joined_linear)  # What our rewrites put into Dynamo's graph.


class CachedProgram(torch_internals.OutputCode):  # type: ignore[misc]
    """A program in the form that the cache takes. Its methods are those of PyTorch's protocol."""

    def __init__(self, settings: Settings, module: GraphModule, _examples: object) -> None:
        super().__init__()
        self._boxed_call, self._settings = True, settings
        self._graph = stored_graphs.stored(module)  # Before the program rewrites it.
        self._program: Program | None = Program(module, settings)

    def __call__(self, inputs: list[object]) -> object:
        assert self._program
        return self._program(inputs)

    def prepare_for_serialization(self) -> None:
        if self._graph is None:
            raise torch_internals.NotCacheable("hipdnn stores only ops on tensors of fixed shapes")
        self._program = None

    def post_compile(self, *_: object, **__: object) -> None:
        assert self._graph
        self._program = Program(stored_graphs.restored(self._graph), self._settings)


def compiler(settings: Settings) -> Callable[..., object]:
    return torch_internals.CacheableCompiler(
        CachedProgram, functools.partial(CachedProgram, settings)
    )


def can_cache(module: GraphModule, inputs: Sequence[object]) -> bool:
    """These are the cases that PyTorch's key would not tell apart, or that cannot be stored."""
    tensors = [one for one in inputs if isinstance(one, torch.Tensor)]
    if len(tensors) < len(inputs) or not all(type(one) in _PLAIN_TYPES for one in tensors):
        return False
    examples = [
        node.meta.get("example_value") for node in module.graph.find_nodes(op="placeholder")
    ]
    if not all(
        isinstance(one, torch.Tensor) and stored_graphs.is_fixed_and_dense(one) for one in examples
    ):
        return False
    have_own_memory = len({one.untyped_storage() for one in tensors}) == len(tensors)
    # The code of a user's op may change under the same name.
    namespaces = {torch_internals.namespace_of(node.target) for node in module.graph.nodes}
    return have_own_memory and namespaces <= {None, *_KNOWN_NAMESPACES}


def in_cache(
    settings: Settings, inputs: Sequence[object]
) -> contextlib.AbstractContextManager[None]:
    """Adds to PyTorch's key all else that our tracing depends on."""
    facts: list[object] = [our_fingerprint(), settings, torch.get_default_dtype()]
    for kind in _DEVICE_KINDS:
        facts += torch.is_autocast_enabled(kind), torch.get_autocast_dtype(kind)
    devices = {one.device for one in inputs if isinstance(one, torch.Tensor)}
    for device in sorted((one for one in devices if one.type in _DEVICE_KINDS), key=str):
        dispatcher = settings.selector_for(device).dispatcher
        facts += dispatcher.backend, dispatcher.target.arch, Flags.now(device)
    return torch_internals.autograd_cache(f"hipdnn {facts}", _OUR_CALLS)
