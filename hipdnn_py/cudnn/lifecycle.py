"""`pygraph`: from declared ops, through plans, to execution."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from hipdnn_py.cudnn import enums, handles
from hipdnn_py.cudnn.attention import AttentionOps
from hipdnn_py.cudnn.enums import as_type, behavior_note, build_plan_policy, member, numerical_note
from hipdnn_py.cudnn.errors import cudnnGraphNotSupportedError, supported_if, with_cudnn_errors
from hipdnn_py.cudnn.handles import DeviceProperties, KernelCache, handle_of
from hipdnn_py.cudnn.plans import Overrides, Placement, Plans, Recipe, knob
from hipdnn_py.cudnn.recorder import NOT_SET, Tensor, Type
from hipdnn_py.cudnn.tensors import Layout
from hipdnn_py.cudnn.translation import Call, Translation, Variant
from hipdnn_py.errors import HipdnnError, refuse, require
from hipdnn_py.graph import Graph

Shapes = Sequence[Sequence[int]] | None

_KERNEL_FOLLOWS = b"\0"  # In a serialized plan, after the saved graph.


class pygraph(AttentionOps):
    """A step first runs any earlier one that is still due."""

    @with_cudnn_errors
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
        self._types = {"io_data_type": as_type(io_data_type)}
        floats = {
            "intermediate_data_type": intermediate_data_type,
            "compute_data_type": compute_data_type,
        }
        self._types |= {key: as_type(kind) for key, kind in floats.items() if kind is not NOT_SET}
        device = None if handle is None else handle_of(handle).device
        if device_property is not None:
            device, sm_version = (
                device or device_property.device,
                sm_version or device_property.sm_version,
            )
            sm_count = sm_count or device_property.sm_count
        self._placement = Placement(device or handles.current_device(), sm_count, sm_version)
        self._is_dynamic = (
            is_dynamic_shape_enabled or is_override_shape_enabled or kernel_cache is not None
        )
        self._loaded: Graph | None = None
        self._declared: dict[int | None, Tensor] = {}
        self._made_plans: Plans | None = None

    # Building

    @with_cudnn_errors
    def validate(self) -> None:
        if self._loaded is None:
            self._translated().write_back(with_uids=False)

    @with_cudnn_errors
    def build_operation_graph(self) -> None:
        """Also gives each tensor without a uid the lowest free one, from 1."""
        if self._loaded is not None:
            self._made_plans = Plans(self._loaded, self._placement, None)
            return
        translation = self._translated()
        translation.write_back(with_uids=True)
        self._declared = {given.uid: given for given in translation.twins}
        self._made_plans = Plans(
            translation.graph, self._placement, lambda *how: self._translated(*how).graph
        )

    @with_cudnn_errors
    def create_execution_plans(self, modes: Sequence[enums.heur_mode]) -> None:
        """Every mode gives the same plans."""
        require([member(enums.heur_mode, mode) for mode in modes], "no heuristic mode is given")
        self._plans.check_support()
        self._plans.has_every_engine = True

    @with_cudnn_errors
    def create_execution_plan(self, engine_id: int, knobs: Mapping[enums.knob_type, int]) -> None:
        self._plans.add(engine_id, knobs)

    @with_cudnn_errors
    def check_support(self) -> None:
        self._plans.check_support()
        self._plans.check_filters()

    @with_cudnn_errors
    def build_plans(self, policy: build_plan_policy = build_plan_policy.HEURISTICS_CHOICE) -> None:
        """The first plan that builds is the one that `execute` runs."""
        self._plans.build_first(
            and_the_rest=member(build_plan_policy, policy) is build_plan_policy.ALL
        )

    @with_cudnn_errors
    def build_plan_at_index(self, index: int) -> None:
        self._plans.build(self._plans.at(index))

    def build(self, modes: Sequence[enums.heur_mode] | None = None) -> None:
        """All the steps, or without `modes` only those that make no plan."""
        self.build_operation_graph()
        if modes is not None:
            self.create_execution_plans(modes)
            self.build_plans()

    # Questions about plans

    @with_cudnn_errors
    def get_engine_count(self) -> int:
        return len(self._plans.engines)

    @with_cudnn_errors
    def get_knobs_for_engine(self, engine_id: int) -> list[knob]:
        return self._plans.knobs_of(engine_id)

    def get_execution_plan_count(self) -> int:
        return len(self._made_plans.recipes) if self._made_plans else 0

    def get_plan_name_at_index(self, index: int) -> str:
        return self._plans.at(index).name

    def get_workspace_size(self) -> int:
        return self._plans.executable(self._plans.chosen).graph.get_workspace_size()

    def get_workspace_size_plan_at_index(self, index: int) -> int:
        return self._plans.executable(self._plans.at(index)).graph.get_workspace_size()

    def get_behavior_notes(self) -> list[behavior_note]:
        return self.get_behavior_notes_for_plan_at_index(0)

    def get_behavior_notes_for_plan_at_index(self, index: int) -> list[behavior_note]:
        notes = self._plans.notes_of(self._plans.at(index))
        return [note for note in behavior_note if note in notes]

    # Filters

    def select_numeric_notes(self, notes: Sequence[numerical_note]) -> None:
        self._plans.wanted.update(member(numerical_note, note) for note in notes)

    def deselect_numeric_notes(self, notes: Sequence[numerical_note]) -> None:
        self._plans.unwanted.update(member(numerical_note, note) for note in notes)

    def select_behavior_notes(self, notes: Sequence[behavior_note]) -> None:
        self._plans.wanted.update(member(behavior_note, note) for note in notes)

    def deselect_behavior_notes(self, notes: Sequence[behavior_note]) -> None:
        self._plans.unwanted.update(member(behavior_note, note) for note in notes)

    def deselect_engines(self, names: Sequence[str]) -> None:
        self._plans.unwanted_names += names

    def deselect_workspace_greater_than(self, size: int) -> None:
        self._plans.workspace_limit = size

    # Running

    def execute(
        self,
        tensor_to_device_buffer: Mapping[Any, Any],
        workspace: Any,
        handle: int | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
    ) -> None:
        """Buffers are read as declared. With no handle at all, it uses the current stream."""
        overrides = override_uids, override_shapes, override_strides
        self._run(None, tensor_to_device_buffer, workspace, handle, overrides)

    def execute_plan_at_index(
        self,
        tensor_to_device_buffer: Mapping[Any, Any],
        workspace: Any,
        index: int,
        handle: int | None = None,
        override_uids: Sequence[int] | None = None,
        override_shapes: Shapes = None,
        override_strides: Shapes = None,
    ) -> None:
        overrides = override_uids, override_shapes, override_strides
        self._run(index, tensor_to_device_buffer, workspace, handle, overrides)

    def populate_cuda_graph(self, *arguments: Any) -> None:
        supported_if(False, "no plan fills a CUDA graph itself; capture execute on a stream")

    update_cuda_graph = populate_cuda_graph

    # Saving and looking

    def serialize(self) -> list[int]:
        """The bytes of the saved graph, and of the chosen plan's kernel if it names one."""
        recipe = self._plans.chosen or Recipe()
        text = self._plans.executable(self._plans.chosen).graph.to_json()
        return [*text.encode(), *_KERNEL_FOLLOWS, *(recipe.kernel or "").encode()]

    @with_cudnn_errors
    def deserialize(self, handle_: Any = None, pyobj: Any = None) -> None:
        """From `serialize`, ready to execute; or from the text of `repr`, ready to build."""
        handle, data = (None, handle_) if pyobj is None else (handle_, pyobj)
        text, _, kernel = (
            (data, 0, None) if isinstance(data, str) else bytes(data).partition(_KERNEL_FOLLOWS)
        )
        self._loaded, self._calls, self._made_plans = Graph.from_json(text), [], None
        if handle is not None:
            self._handle = handle
            self._placement = self._placement._replace(device=handle_of(handle).device)
        if kernel is not None:
            self._plans.added.append(Recipe(kernel=kernel.decode() or None))
            self.build_plans()

    @with_cudnn_errors
    def query_tensor_attributes_of_uid(self, uid: int) -> Tensor:
        if self._loaded is None:
            require(self._plans and uid in self._declared, f"no tensor has the uid {uid}")
            return self._declared[uid]
        found = self._loaded.find_tensor(uid)
        flags = found.is_virtual, found.is_pass_by_value
        return self.tensor(
            found.dim, found.stride, as_type(found.data_type), *flags, name=found.name, uid=uid
        )

    @with_cudnn_errors
    def key(self) -> int:
        """A hash of all but the names, and under dynamic shapes of all but the sizes too."""
        left_out = ("name", "dim", "stride") if self._is_dynamic else ("name",)

        def kept(record: dict[str, Any]) -> dict[str, Any]:
            keys = left_out[:1] if "op" in record else left_out
            return {key: value for key, value in record.items() if key not in keys}

        described = repr(json.loads(self._native().to_json(), object_hook=kept))
        return int.from_bytes(hashlib.sha256(described.encode()).digest()[:8], "little")

    def __repr__(self) -> str:
        try:
            return self._native().to_json()
        except (HipdnnError, cudnnGraphNotSupportedError) as failure:
            return f"<pygraph: {failure}>"

    def _record(self, call: Call) -> None:
        require(self._loaded is None, "a deserialized graph takes no more ops")
        self._made_plans = None
        super()._record(call)

    def _translated(self, variant: Variant | None = None, overrides: Overrides = ()) -> Translation:
        return Translation(
            self._name, self._types, self._calls, variant or Variant(), dict(overrides)
        )

    def _native(self) -> Graph:
        return self._loaded or self._translated().graph

    @property
    def _plans(self) -> Plans:
        if self._made_plans is None:
            self.build_operation_graph()
        return self._made_plans  # type: ignore[return-value]

    @with_cudnn_errors
    def _run(
        self,
        index: int | None,
        pack: Any,
        workspace: Any,
        handle: int | None,
        overrides: tuple[Any, ...],
    ) -> None:
        plans = self._plans
        recipe = plans.chosen if index is None else plans.at(index)
        executable = plans.executable(recipe)
        if any(overrides):
            stated = executable.graph.get_workspace_size()
            executable = plans.reshaped(recipe, _layouts(*overrides))
            workspace = workspace if executable.graph.get_workspace_size() <= stated else None
        handle = self._handle if handle is None else handle
        if handle is None:
            return executable.run(pack, workspace)
        place = handle_of(handle)
        if place.device != executable.device:
            refuse(f"the handle is for {place.device}, and the graph for {executable.device}")
        place.call(executable.run, pack, workspace)


def _layouts(uids: Sequence[int] | None, shapes: Shapes, strides: Shapes) -> Overrides:
    require(
        len(uids or ()) == len(shapes or ()) == len(strides or ()),
        "override_uids, override_shapes and override_strides must have the same length",
    )
    triples = zip(uids or (), shapes or (), strides or (), strict=True)
    return tuple((uid, Layout(tuple(dim), tuple(stride))) for uid, dim, stride in triples)
