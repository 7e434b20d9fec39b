"""`pygraph`: from declared ops, through plans, to execution."""

import hashlib
import inspect
import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from hipdnn_py.cudnn import enums, handles
from hipdnn_py.cudnn.addresses import Executable, Filling
from hipdnn_py.cudnn.enums import (
    as_type,
    behavior_note,
    build_plan_policy,
    member,
    native_type,
    numerical_note,
)
from hipdnn_py.cudnn.errors import cudnnGraphNotSupportedError, with_cudnn_errors
from hipdnn_py.cudnn.handles import DeviceProperties, Handle, KernelCache, handle_of
from hipdnn_py.cudnn.plans import Overrides, Placement, Plans, Recipe, knob
from hipdnn_py.cudnn.recorder import NOT_SET, Recorder, Tensor, Type
from hipdnn_py.cudnn.tensors import Layout
from hipdnn_py.cudnn.translation import Numerics, Op, Options, Translation
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import HipdnnError, refuse, require
from hipdnn_py.graph import Graph
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.runtime.binaries.cuda_graphs import KernelChain
from hipdnn_py.runtime.pack import Pack

Shapes = Sequence[Sequence[int]] | None

_DEFAULT_TYPES = GraphAttributes(
    intermediate_data_type=DataType.FLOAT, compute_data_type=DataType.FLOAT
)
_SEPARATOR = b"\0"  # Between the saved graph, the pinned kernel and the saved plan.


class pygraph(Recorder):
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

    def __init__(
        self,
        name: str = "test_graph",
        io_data_type: Type = NOT_SET,
        intermediate_data_type: Type = NOT_SET,
        compute_data_type: Type = NOT_SET,
        handle: int | None = None,
        sm_count: int | None = None,
        sm_version: int | None = None,
        kernel_cache: KernelCache | None = None,
        device_property: DeviceProperties | None = None,
        is_dynamic_shape_enabled: bool = False,
        is_override_shape_enabled: bool = False,
    ) -> None:
        super().__init__()
        self._name, self._handle = name, handle
        given = (io_data_type, intermediate_data_type, compute_data_type)
        self._types = [as_type(kind) for kind in given]
        device = None if handle is None else handle_of(handle).device
        if device_property is not None:
            device = device or device_property.device
            sm_version = sm_version or device_property.sm_version
            sm_count = sm_count or device_property.sm_count
        self.device = device or handles.current_device()
        self._sm_count, self._sm_version = sm_count, sm_version
        self._is_dynamic = (
            is_dynamic_shape_enabled or is_override_shape_enabled or kernel_cache is not None
        )
        self._loaded: Graph | None = None
        self.tensors_by_uid: dict[int | None, Tensor] = {}
        self._made_plans: Plans | None = None

    # Building

    def validate(self) -> None:
        """Checks the graph, and infers the dims, strides and types that are unset."""
        if self._loaded is None:
            self._translated().publish(with_uids=False)

    def build_operation_graph(self) -> None:
        """Validates, and gives each tensor without a uid the lowest free one, from 1."""
        placement = Placement(self.device, self._sm_count, self._sm_version)
        if self._loaded is not None:
            self._loaded.build_operation_graph()
            self._made_plans = Plans(self._loaded, placement, None)
            return
        translation = self._translated()
        translation.publish(with_uids=True)
        self.tensors_by_uid = {given.uid: given for given in translation.natives}
        self._made_plans = Plans(
            translation.graph, placement, lambda *how: self._translated(*how).graph
        )

    def create_execution_plans(self, modes: Sequence[enums.heur_mode]) -> None:
        """Makes a plan of each engine. Every mode gives the same plans."""
        require([member(enums.heur_mode, mode) for mode in modes], "no heuristic mode is given")
        self._plans.check_support()
        self._plans.has_every_engine = True

    def create_execution_plan(self, engine_id: int, knobs: Mapping[enums.knob_type, int]) -> None:
        """Adds one plan: this engine, with these values for its knobs."""
        self._plans.add(engine_id, knobs)

    def check_support(self) -> None:
        """Raises `cudnnGraphNotSupportedError` unless some plan can run the graph."""
        self._plans.check_support()
        self._plans.check_filters()

    def build_plans(self, policy: build_plan_policy = build_plan_policy.HEURISTICS_CHOICE) -> None:
        """Compiles the first plan that builds, which `execute` then runs, or all of them."""
        self._plans.build_first(
            and_the_rest=member(build_plan_policy, policy) is build_plan_policy.ALL
        )

    def build_plan_at_index(self, index: int) -> None:
        """Compiles this plan, and makes it the one that `execute` runs."""
        self._plans.build(self._plans.at(index))

    def build(self, modes: Sequence[enums.heur_mode] | None = None) -> None:
        """Runs all the steps, or without `modes` only those that make no plan."""
        self.build_operation_graph()
        if modes is not None:
            self.create_execution_plans(modes)
            self.build_plans()

    # Questions about plans

    def get_engine_count(self) -> int:
        """They are the heuristic under each choice of numerics, and then each candidate kernel."""
        return len(self._plans.engines)

    def get_knobs_for_engine(self, engine_id: int) -> list[knob]:
        """A heuristic engine has `KERNEL_CFG`, which pins a candidate. The others have none."""
        return self._plans.knobs_of(engine_id)

    def get_execution_plan_count(self) -> int:
        """How many plans have been created."""
        return len(self._made_plans.recipes) if self._made_plans else 0

    def get_plan_name_at_index(self, index: int) -> str:
        """`heuristic` with its numerics, or the identifier of the plan's kernel."""
        return self._plans.at(index).name

    def get_workspace_size(self) -> int:
        """The bytes of workspace that `execute` needs."""
        return self._plans.executable(self._plans.chosen).plan.workspace_bytes

    def get_workspace_size_plan_at_index(self, index: int) -> int:
        """The bytes of workspace that this built plan needs."""
        return self._plans.executable(self._plans.at(index)).plan.workspace_bytes

    def get_behavior_notes(self) -> list[behavior_note]:
        """Those of the first plan."""
        return self.get_behavior_notes_for_plan_at_index(0)

    def get_behavior_notes_for_plan_at_index(self, index: int) -> list[behavior_note]:
        """`RUNTIME_COMPILATION`, and on NVIDIA's GPUs `SUPPORTS_CUDA_GRAPH_NATIVE_API`."""
        notes = self._plans.notes_of(self._plans.at(index))
        return [note for note in behavior_note if note in notes]

    # Filters

    def select_numeric_notes(self, notes: Sequence[numerical_note]) -> None:
        """Keeps only the plans that have all these notes."""
        self._plans.wanted.update(member(numerical_note, note) for note in notes)

    def deselect_numeric_notes(self, notes: Sequence[numerical_note]) -> None:
        """Bars the plans that have one of these notes."""
        self._plans.unwanted.update(member(numerical_note, note) for note in notes)

    def select_behavior_notes(self, notes: Sequence[behavior_note]) -> None:
        """Keeps only the plans that have all these notes."""
        self._plans.wanted.update(member(behavior_note, note) for note in notes)

    def deselect_behavior_notes(self, notes: Sequence[behavior_note]) -> None:
        """Bars the plans that have one of these notes."""
        self._plans.unwanted.update(member(behavior_note, note) for note in notes)

    def deselect_engines(self, names: Sequence[str]) -> None:
        """Bars the plans whose name contains one of these."""
        self._plans.unwanted_names += names

    def deselect_workspace_greater_than(self, size: int) -> None:
        """Bars the plans that need more bytes. That shows when a plan is built."""
        self._plans.workspace_limit = size

    # Running

    def execute(
        self,
        tensor_to_device_buffer: Pack,
        workspace: object,
        handle: int | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
    ) -> None:
        """Runs the graph. Each buffer is read from its address, as its tensor was declared.

        Args:
            tensor_to_device_buffer: Maps tensors or uids to tensors with data, or to addresses.
            workspace: A buffer or address with `get_workspace_size()` bytes, or None to allocate.
            handle: Gives the stream, in place of the graph's own handle.
            override_uids: The tensors that get other dims and strides for this call.
            override_shapes: Their dims. One plan serves many, so new ones seldom build anything.
            override_strides: Their strides.
        """
        overrides = override_uids, override_shapes, override_strides
        self._run(None, tensor_to_device_buffer, workspace, handle, overrides)

    def execute_plan_at_index(
        self,
        tensor_to_device_buffer: Pack,
        workspace: object,
        index: int,
        handle: int | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
    ) -> None:
        """As `execute`, with another of the built plans."""
        overrides = override_uids, override_shapes, override_strides
        self._run(index, tensor_to_device_buffer, workspace, handle, overrides)

    def populate_cuda_graph(
        self, handle: int, variant_pack: Pack, workspace: object, cuda_graph: int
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
        self, handle: int, variant_pack: Pack, workspace: object, cuda_graph: int
    ) -> None:
        """Gives other buffers to the kernels that `populate_cuda_graph` has added."""
        self._fill(KernelChain.update, handle, variant_pack, workspace, cuda_graph)

    def _fill(
        self, how: Filling, handle: int, pack: Pack, workspace: object, cuda_graph: int
    ) -> None:
        executable = self._plans.executable(self._plans.chosen)
        _place_of(handle, executable).call(executable.fill, how, int(cuda_graph), pack, workspace)

    # Saving and looking

    def serialize(self) -> list[int]:
        """The bytes of the graph and of its built plan, with the kernels' machine code."""
        recipe = self._plans.chosen or Recipe()
        graph = self._plans.executable(self._plans.chosen).graph
        graph.save_plan(plan := io.BytesIO())
        parts = graph.to_json().encode(), (recipe.kernel or "").encode(), plan.getvalue()
        return list(_SEPARATOR.join(parts))

    def deserialize(self, handle_: Any = None, pyobj: Any = None) -> None:
        """From `serialize`, ready to execute; or from the text of `repr`, ready to build."""
        handle, data = (None, handle_) if pyobj is None else (handle_, pyobj)
        text, *parts = [data] if isinstance(data, str) else bytes(data).split(_SEPARATOR, 2)
        self._loaded, self._calls, self._made_plans = Graph.from_json(text), [], None
        if handle is not None:
            self._handle, self.device = handle, handle_of(handle).device
        if isinstance(data, str):
            return
        kernel, plan = [*parts, b"", b""][:2]  # Release 0.1 serialized no plan.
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

    def _record(self, op: Op, options: Options, operands: list[Tensor]) -> Tensor | list[Tensor]:
        require(self._loaded is None, "a deserialized graph takes no more ops")
        self._made_plans = None
        return super()._record(op, options, operands)

    def _translated(
        self, numerics: Numerics | None = None, overrides: Overrides = ()
    ) -> Translation:
        io_type, intermediate_type, compute_type = map(native_type, self._types)
        graph = Graph(
            name=self._name,
            io_data_type=io_type,
            intermediate_data_type=intermediate_type,
            compute_data_type=compute_type,
        ).fill_missing_properties(_DEFAULT_TYPES)
        return Translation(graph, self._calls, numerics or Numerics(), dict(overrides))

    def _native(self) -> Graph:
        return self._loaded or self._translated().graph

    @property
    def _plans(self) -> Plans:
        if self._made_plans is None:
            self.build_operation_graph()
        return self._made_plans  # type: ignore[return-value]

    def _run(
        self,
        index: int | None,
        pack: Pack,
        workspace: object,
        handle: int | None,
        overrides: tuple[Sequence[int] | None, Shapes, Shapes],
    ) -> None:
        plans = self._plans
        recipe = plans.chosen if index is None else plans.at(index)
        executable = plans.executable(recipe)
        if any(overrides):
            stated = executable.plan.workspace_bytes
            executable = plans.reshaped(recipe, _layouts(*overrides))
            workspace = workspace if executable.plan.workspace_bytes <= stated else None
        handle = self._handle if handle is None else handle
        if handle is None:
            return executable.run(pack, workspace)
        _place_of(handle, executable).call(executable.run, pack, workspace)


for _name, _method in list(vars(pygraph).items()):
    if inspect.isfunction(_method) and (_name == "__init__" or not _name.startswith("_")):
        setattr(pygraph, _name, with_cudnn_errors(_method))


def _place_of(handle: int, executable: Executable) -> Handle:
    place = handle_of(handle)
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
