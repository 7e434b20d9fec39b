"""Executing by address. This is the hot path: each set of buffers is checked only once."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch

from hipdnn_py.common.buffers import PLAIN_CLASSES, as_memory, mark_written
from hipdnn_py.common.torch_internals import likeness_check
from hipdnn_py.cudnn import memory
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.memory import Buffer
from hipdnn_py.cudnn.tensors import tensor
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.values import Scalar, TensorSpec
from hipdnn_py.runtime.binaries.cuda_graphs import KernelChain, can_fill_cuda_graphs
from hipdnn_py.runtime.pack import BoundBuffers, Pack
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.tensor import TensorAttributes

_CPU = torch.device("cpu")
_PACKS_KEPT = 128
_BAD_PACK = ErrorCode.INVALID_VARIANT_PACK
_ADDRESS_TYPES = frozenset({int, type(None)})
_READY_TYPES = _ADDRESS_TYPES | {*PLAIN_CLASSES}

Filling = Callable[[KernelChain, int, Buffers, torch.Tensor | None], None]


class _Binding(NamedTuple):
    """A set of buffers that has passed the checks."""

    plan: Plan[TensorAttributes]
    buffers: BoundBuffers
    workspace: torch.Tensor | None


class Executable:
    def __init__(self, graph: Graph, sizes: Sizes | None = None) -> None:
        """`sizes` are for a graph that was built in a trace."""
        self.graph, self.plan = graph, graph.plan.at(sizes) if sizes else graph.plan
        self.device = self.plan.target.device
        specs = [s for s in self.plan.declared.values() if not s.is_virtual and s.constant is None]
        self._specs = [spec for spec in specs if not spec.is_pass_by_value]
        self._scalars = [spec for spec in specs if spec.is_pass_by_value]
        self._uids = [spec.uid for spec in self._specs]
        self._uids_by_name: dict[str, list[int]] = {}
        for spec in specs:
            self._uids_by_name.setdefault(spec.name, []).append(spec.uid)
        self._written = [uid for uid in self._uids if uid in self.plan.outputs]
        self._is_like_first_pack: Callable[..., bool] | None = None
        self._bindings: dict[tuple[Hashable, ...], _Binding] = {}
        self._kernel_chain = functools.cache(KernelChain)

    def run(self, pack: Pack, workspace: Any) -> None:
        given = self._by_uid(pack)
        buffers: list[Any] = [*map(given.get, self._uids)]
        if not self.plan.workspace_bytes:
            workspace = None
        elif type(workspace) not in _READY_TYPES:
            workspace = as_memory(workspace, "the workspace", is_written=True)

        if self._is_like_first_pack and self._is_like_first_pack(*buffers):
            key = ("like the first", _key_of(workspace), *map(torch.Tensor.data_ptr, buffers))
        elif _ADDRESS_TYPES.issuperset(map(type, buffers)):
            key = ("any", _key_of(workspace), *buffers)
        else:
            if not _READY_TYPES.issuperset(map(type, buffers)):
                buffers = [*map(self._converted, self._specs, buffers)]
            key = ("any", _key_of(workspace), *map(_key_of, buffers))
        scalars = {}
        for spec in self._scalars:  # A comprehension would cost a call, even over nothing.
            scalars[spec.uid] = _scalar(spec, given.get(spec.uid))
        if (binding := self._bindings.get(key)) is None:
            if len(self._bindings) >= _PACKS_KEPT:
                self._bindings.clear()
            binding = self._bindings[key] = self._bound(buffers, workspace, scalars)

        for uid in self._written:
            if type(given[uid]) is not int:
                mark_written(given[uid])
        if type(workspace) not in _ADDRESS_TYPES:
            mark_written(workspace)
        plan, bound, workspace = binding
        plan.run(self.plan.sizes, bound | scalars if scalars else bound, workspace)

    def fill(self, how: Filling, cuda_graph: int, pack: Pack, workspace: Any) -> None:
        """Checks the buffers as `run` does, and gives them to the kernels of a CUDA graph."""
        target, backend = self.plan.target, self.plan.selector.dispatcher.backend
        supported_if(
            can_fill_cuda_graphs(target, backend),
            f"only Triton's kernels for NVIDIA's GPUs fill a CUDA graph; this is the {backend} "
            f"backend on {target.arch}",
        )
        require(cuda_graph > 0, f"the CUDA graph has the address {cuda_graph}")
        given = self._by_uid(pack)
        buffers = [self._converted(spec, given.get(spec.uid)) for spec in self._specs]
        scalars = {spec.uid: _scalar(spec, given.get(spec.uid)) for spec in self._scalars}
        plan, bound, workspace = self._bound(
            buffers, workspace if self.plan.workspace_bytes else None, scalars
        )
        require(
            plan.workspace_bytes <= (0 if workspace is None else workspace.nbytes),
            f"a CUDA graph needs a workspace of {plan.workspace_bytes} bytes",
        )
        how(self._kernel_chain(plan), cuda_graph, *plan.placer()(plan.sizes, bound, workspace))

    def _by_uid(self, pack: Pack) -> dict[Any, Any]:
        return {
            key.uid
            if type(key) is tensor
            else self._uid_of(key)
            if type(key) is str
            else key: value
            for key, value in pack.items()
        }

    def _uid_of(self, name: str) -> int:
        found = self._uids_by_name.get(name, [])
        require(len(found) == 1, f"{len(found)} tensors have the name {name!r}", _BAD_PACK)
        return found[0]

    def require_device(self) -> None:
        target = self.plan.target
        require(
            not target.is_absent,
            f"the graph was built for {target.arch}, which is not here; serialize it, and "
            "deserialize it on that GPU",
        )

    def _converted(self, spec: TensorSpec, value: object) -> Buffer:
        if value is None or type(value) is int:
            return value
        return as_memory(value, memory.label_of(spec), is_written=spec.uid in self._written)

    def _bound(self, buffers: list[Any], workspace: Buffer, scalars: dict[int, Scalar]) -> _Binding:
        self.require_device()
        pack = {
            spec.uid: memory.as_declared(spec, buffer, self.device)
            for spec, buffer in zip(self._specs, buffers, strict=True)
        }
        if workspace is not None:
            workspace = memory.as_workspace(workspace, self.plan.workspace_bytes, self.device)
        bound, _, misaligned = self.plan.binder.bind(pack | scalars, workspace, self.plan.sizes)
        plan = self.plan.for_misaligned(misaligned, self.plan.sizes) if misaligned else self.plan
        if self._is_like_first_pack is None and all(type(b) in PLAIN_CLASSES for b in buffers):
            self._is_like_first_pack = likeness_check(buffers)
        return _Binding(plan, bound, workspace)


def _key_of(buffer: Any) -> Hashable:
    """All that the checks of a buffer depend on. Its address implies its device."""
    if type(buffer) in _ADDRESS_TYPES:
        return buffer  # type: ignore[no-any-return]
    return buffer.data_ptr(), buffer.dtype, buffer.shape, buffer.stride(), buffer.is_neg()


def _scalar(spec: TensorSpec, value: Any) -> Scalar:
    if type(value) is torch.Tensor:
        if value.is_cpu and value.dtype is spec.torch_type and value.numel() == 1:
            return value.item()
    elif type(value) not in _ADDRESS_TYPES:
        value = as_memory(value, memory.label_of(spec))
    return memory.as_declared(spec, value, _CPU).item()
