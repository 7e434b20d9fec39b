"""`pygraph`, with its second half: running a built plan, and saving it."""

import hashlib
import io
import json
from collections.abc import Sequence
from typing import Any

import attrs

from hipdnn_py.cudnn.addresses import Executable, Filling
from hipdnn_py.cudnn.building import Building
from hipdnn_py.cudnn.enums import (
    as_type,
)
from hipdnn_py.cudnn.errors import cudnnGraphNotSupportedError, translating_errors
from hipdnn_py.cudnn.handles import Handle, live
from hipdnn_py.cudnn.plans import Overrides, Recipe
from hipdnn_py.cudnn.recorder import Tensor
from hipdnn_py.cudnn.tensors import Layout
from hipdnn_py.errors import ErrorCode, HipdnnError, refuse, require
from hipdnn_py.graph import Graph
from hipdnn_py.runtime.binaries.cuda_graphs import KernelChain
from hipdnn_py.runtime.pack import Pack

Shapes = Sequence[Sequence[int]] | None
Buffers = Pack | Sequence[object]
_Overriding = tuple[Sequence[int] | None, Shapes, Shapes]

_SEPARATOR = b"\0"  # Between the saved graph, the pinned kernel and the saved plan.


@translating_errors
class pygraph(Building):
    """A graph in cuDNN's API. Each step of its lifecycle first runs any earlier one that is due.

    Args:
        name: The graph's name.
        io_data_type: The type of the inputs and outputs that have none of their own.
        intermediate_data_type: The same for virtual tensors. Unset, it is `FLOAT`.
        compute_data_type: The least precise type that ops may compute in. Unset, it is `FLOAT`.
        handle: Gives the device and the stream. With none, they are PyTorch's current ones.
        sm_count: The most SMs that kernels are planned for.
        sm_version: The architecture, such as 90. For another than the device's, the graph can
            be built and serialized, but not executed.
        kernel_cache: It and the two flags only leave the sizes out of `key`.
        device_property: Gives the device, `sm_count` and `sm_version`.
    """

    # Running

    def get_workspace_size(
        self,
        handle: Handle | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
    ) -> int:
        """The bytes of workspace that `execute` needs, if it gets these arguments."""
        return self._workspace_size(
            None, handle, (override_uids, override_shapes, override_strides)
        )

    def get_workspace_size_plan_at_index(
        self,
        index: int,
        handle: Handle | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
    ) -> int:
        """The same for another of the built plans."""
        overrides = override_uids, override_shapes, override_strides
        return self._workspace_size(self._plans.at(index), handle, overrides)

    def execute(
        self,
        tensor_dict: Buffers | None = None,
        workspace: object = None,
        handle: Handle | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
        tensor_uids: Sequence[int] | None = None,
        *,
        tensor_to_device_buffer: Pack | None = None,
    ) -> None:
        """Runs the graph. Each buffer is read from its address, as its tensor was declared.

        Args:
            tensor_dict: Maps tensors, uids or names to tensors with data, or to addresses.
            workspace: A buffer or address with `get_workspace_size()` bytes, or None to allocate.
            handle: Gives the stream, in place of the graph's own handle.
            override_uids: The tensors that get other dims and strides for this call.
            override_shapes: Their dims. One plan serves many, so new ones seldom build anything.
            override_strides: Their strides.
            tensor_uids: With these, `tensor_dict` is a list of their buffers.
            tensor_to_device_buffer: The name that version 1.23 has for `tensor_dict`.
        """
        overrides = override_uids, override_shapes, override_strides
        buffers = tensor_dict or tensor_to_device_buffer or {}
        self._run(None, buffers, tensor_uids, workspace, handle, overrides)

    def execute_plan_at_index(
        self,
        tensor_dict: Buffers | None = None,
        workspace: object = None,
        index: int = 0,
        handle: Handle | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
        *,
        tensor_uids: Sequence[int] | None = None,
        tensor_to_device_buffer: Pack | None = None,
    ) -> None:
        """As `execute`, with another of the built plans."""
        overrides = override_uids, override_shapes, override_strides
        buffers = tensor_dict or tensor_to_device_buffer or {}
        self._run(self._plans.at(index), buffers, tensor_uids, workspace, handle, overrides)

    def populate_cuda_graph(
        self, handle: Handle, variant_pack: Pack, workspace: object, cuda_graph: int
    ) -> None:
        """Adds the plan's kernels to an empty `cudaGraph_t`, as a chain. Nothing runs yet.

        Args:
            handle: A handle for the graph's device.
            variant_pack: As for `execute`. The values of pass-by-value tensors are copied.
            workspace: A buffer or address with `get_workspace_size()` bytes.
            cuda_graph: The address of the `cudaGraph_t`.
        """
        self._fill(KernelChain.populate, handle, variant_pack, workspace, cuda_graph)

    def update_cuda_graph(
        self, handle: Handle, variant_pack: Pack, workspace: object, cuda_graph: int
    ) -> None:
        """Gives other buffers to the kernels that `populate_cuda_graph` has added."""
        self._fill(KernelChain.update, handle, variant_pack, workspace, cuda_graph)

    def _fill(
        self, how: Filling, handle: Handle, pack: Pack, workspace: object, cuda_graph: int
    ) -> None:
        executable = self._plans.executable(None)
        pack = self._completed(pack, None)
        _place_of(handle, executable).call(executable.fill, how, int(cuda_graph), pack, workspace)

    # Saving and looking

    def serialize(self, *, as_bytes: bool = False, include_kernels: bool = True) -> Any:
        """The bytes of the graph and of its built plan, by default as a list of integers.

        Args:
            as_bytes: Whether to return `bytes`.
            include_kernels: Whether to add the machine code, without which `deserialize` compiles.
        """
        graph, plan = self._plans.executable(None).graph, io.BytesIO()
        if include_kernels:
            graph.save_plan(plan)
        kernel = (self._plans.chosen or Recipe()).kernel or ""
        data = _SEPARATOR.join([graph.to_json().encode(), kernel.encode(), plan.getvalue()])
        return data if as_bytes else list(data)

    def deserialize(self, handle_: Any = None, pyobj: Any = None) -> None:
        """From `serialize`, ready to execute; or from the text of `repr`, ready to build."""
        handle, data = (None, handle_) if pyobj is None else (handle_, pyobj)
        text, *parts = [data] if isinstance(data, str) else bytes(data).split(_SEPARATOR, 2)
        self._loaded, self._calls, self._made_plans = Graph.from_json(text), [], None
        if handle is not None:
            self._handle, self.device = handle, live(handle).device
        if isinstance(data, str):
            return
        kernel, plan = [*parts, b"", b""][:2]  # Release 0.1 had no third part.
        self._plans.added.append(recipe := Recipe(kernel=kernel.decode() or None))
        if plan:
            self._plans.load(recipe, plan)
        else:
            self.build_plans()

    def query_tensor_attributes_of_uid(self, uid: int) -> Tensor:
        """The tensor that has this uid."""
        if self._loaded is None:
            require(self._plans and uid in self.tensors_by_uid, f"no tensor has the uid {uid}")
            return self.tensors_by_uid[uid]
        found = self._loaded.find_tensor(uid)
        kind, is_virtual = as_type(found.data_type), found.is_virtual
        like = self.tensor(found.dim, found.stride, kind, is_virtual, found.is_pass_by_value)
        return attrs.evolve(like, name=found.name, uid=uid)

    def key(self) -> int:
        """A hash of all but the names, and under dynamic shapes of all but the sizes too."""
        left_out = ("name", "dim", "stride") if self._is_dynamic else ("name",)

        def kept(record: dict[str, object]) -> dict[str, object]:
            keys = left_out[:1] if "op" in record else left_out
            return {key: value for key, value in record.items() if key not in keys}

        described = repr(json.loads(self._native().to_json(), object_hook=kept))
        return int.from_bytes(hashlib.sha256(described.encode()).digest()[:8], "little")

    def __repr__(self) -> str:
        try:
            return self._native().to_json()
        except (HipdnnError, cudnnGraphNotSupportedError) as failure:
            return f"<pygraph: {failure}>"

    def _workspace_size(
        self, recipe: Recipe | None, handle: Handle | None, overrides: _Overriding
    ) -> int:
        executable = self._plans.executable(recipe)
        if handle is not None and not executable.plan.target.is_absent:
            _place_of(handle, executable)
        if any(overrides):
            executable = self._plans.reshaped(recipe or self._plans.chosen, _layouts(*overrides))
        return executable.plan.workspace_bytes

    def _completed(self, buffers: Any, uids: Sequence[int] | None) -> Pack:
        """As a mapping, with the buffers that ops were given. It may still have names as keys."""
        if uids is not None:
            require(
                len(buffers) == len(uids) == len(set(uids)),
                f"there are {len(buffers)} buffers; tensor_uids needs a different uid for each",
                ErrorCode.INVALID_VARIANT_PACK,
            )
            buffers = dict(zip(uids, buffers, strict=True))
        return {**self._bound, **buffers} if self._bound else buffers

    def _run(
        self,
        recipe: Recipe | None,
        buffers: Buffers,
        uids: Sequence[int] | None,
        workspace: object,
        handle: Handle | None,
        overrides: _Overriding,
    ) -> None:
        plans = self._plans
        executable, pack = plans.executable(recipe), self._completed(buffers, uids)
        if any(overrides):
            stated = executable.plan.workspace_bytes
            executable = plans.reshaped(recipe or plans.chosen, _layouts(*overrides))
            workspace = workspace if executable.plan.workspace_bytes <= stated else None
        handle = self._handle if handle is None else handle
        if handle is None:
            return executable.run(pack, workspace)
        _place_of(handle, executable).call(executable.run, pack, workspace)


def _place_of(handle: Handle, executable: Executable) -> Handle:
    place = live(handle)
    if place.device != executable.device:
        executable.require_device()
        refuse(f"the handle is for {place.device}, and the graph for {executable.device}")
    return place


def _layouts(uids: Sequence[int] | None, shapes: Shapes, strides: Shapes) -> Overrides:
    require(
        len(uids or ()) == len(shapes or ()) == len(strides or ()),
        "override_uids, override_shapes and override_strides must have the same length",
    )
    triples = zip(uids or (), shapes or (), strides or (), strict=True)
    return tuple((uid, Layout(tuple(dim), tuple(stride))) for uid, dim, stride in triples)
