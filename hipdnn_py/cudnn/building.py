"""The first half of `pygraph`: from declared ops to built plans."""

from collections.abc import Mapping, Sequence

from typing_extensions import Self

from hipdnn_py.cudnn import enums, handles
from hipdnn_py.cudnn.enums import (
    as_type,
    behavior_note,
    build_plan_policy,
    member,
    native_type,
    numerical_note,
)
from hipdnn_py.cudnn.errors import translating_errors
from hipdnn_py.cudnn.handles import DeviceProperties, Handle, KernelCache, live
from hipdnn_py.cudnn.inspection import Inspectable
from hipdnn_py.cudnn.nodes import Node
from hipdnn_py.cudnn.plans import Filters, Overrides, Placement, PlanConfig, Plans, knob
from hipdnn_py.cudnn.recorder import NOT_SET, Tensor, Type
from hipdnn_py.cudnn.translation import Numerics, Op, Options, Translation
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ops.attributes import GraphAttributes

Modes = Sequence[enums.heur_mode] | None

_DEFAULT_TYPES = GraphAttributes(
    intermediate_data_type=DataType.FLOAT, compute_data_type=DataType.FLOAT
)


@translating_errors
class Building(Inspectable):
    def __init__(
        self,
        name: str = "test_graph",
        io_data_type: Type = NOT_SET,
        intermediate_data_type: Type = NOT_SET,
        compute_data_type: Type = NOT_SET,
        handle: Handle | None = None,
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
        device = None if handle is None else live(handle).device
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
        self._filters = Filters()
        self._bound: dict[int | None, object] = {}  # By uid, the buffers that ops were given.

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
            self._made_plans = Plans(self._loaded, placement, self._filters, None)
            return
        translation = self._translated()
        translation.publish(with_uids=True)
        self.tensors_by_uid = {given.uid: given for given in translation.natives}
        self._bound = {
            one.uid: one.bound_buffer for one in translation.natives if one.bound_buffer is not None
        }
        self._made_plans = Plans(
            translation.graph, placement, self._filters, lambda *how: self._translated(*how).graph
        )

    def create_execution_plans(self, modes: Modes = None, *, heuristics: Modes = None) -> None:
        """Makes a plan of each engine. Every mode gives the same plans.

        Args:
            modes: The heuristic modes.
            heuristics: The name that version 1.35 has for `modes`.
        """
        if (modes := heuristics if modes is None else modes) is not None:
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

    def build(self, modes: Modes = None, *, heuristics: Modes = None) -> None:
        """Runs all the steps. With no modes, the plans wait until something needs one."""
        self.build_operation_graph()
        if modes is not None or heuristics is not None:
            self.create_execution_plans(modes, heuristics=heuristics)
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

    @property
    def plans(self) -> list[PlanConfig]:
        """The engine and the knobs of each plan that has been created."""
        return [*map(self._plans.config_of, self._plans.recipes)] if self._made_plans else []

    @property
    def selected_engine(self) -> None:
        """None, which in cuDNN says that no engine written in Python has taken the graph."""

    def get_engine_and_knobs_at_index(self, index: int) -> PlanConfig:
        """What `create_execution_plan` takes to make this plan again."""
        return self._plans.config_of(self._plans.at(index))

    def get_plan_name_at_index(self, index: int) -> str:
        """`heuristic` with its numerics, or the identifier of the plan's kernel."""
        return self._plans.at(index).name

    def get_behavior_notes(self) -> list[behavior_note]:
        """Those of the first plan."""
        return self.get_behavior_notes_for_plan_at_index(0)

    def get_behavior_notes_for_plan_at_index(self, index: int) -> list[behavior_note]:
        """`RUNTIME_COMPILATION`, and on NVIDIA's GPUs `SUPPORTS_CUDA_GRAPH_NATIVE_API`."""
        notes = self._plans.notes_of(self._plans.at(index))
        return [note for note in behavior_note if note in notes]

    # Filters

    def select_plan(self, index: int) -> Self:
        """Makes this the only plan that the next build tries."""
        self._filters.selected, self._plans.chosen = self._plans.at(index), None
        return self

    def select_numeric_notes(self, notes: Sequence[numerical_note]) -> Self:
        """Keeps only the plans that have all these notes."""
        self._filters.wanted.update(member(numerical_note, note) for note in notes)
        return self

    def deselect_numeric_notes(self, notes: Sequence[numerical_note]) -> Self:
        """Bars the plans that have one of these notes."""
        self._filters.unwanted.update(member(numerical_note, note) for note in notes)
        return self

    def select_behavior_notes(self, notes: Sequence[behavior_note]) -> Self:
        """Keeps only the plans that have all these notes."""
        self._filters.wanted.update(member(behavior_note, note) for note in notes)
        return self

    def deselect_behavior_notes(self, notes: Sequence[behavior_note]) -> Self:
        """Bars the plans that have one of these notes."""
        self._filters.unwanted.update(member(behavior_note, note) for note in notes)
        return self

    def deselect_engines(self, names: Sequence[str]) -> Self:
        """Bars the plans whose name contains one of these."""
        self._filters.unwanted_names += names
        return self

    def deselect_workspace_greater_than(self, size: int) -> Self:
        """Bars the plans that need more bytes. That shows when a plan is built."""
        self._filters.workspace_limit = size
        return self

    def _record(
        self, op: Op, options: Options, operands: list[Tensor], node: Node
    ) -> Tensor | list[Tensor]:
        require(self._loaded is None, "a deserialized graph takes no more ops")
        self._made_plans = self._filters.selected = None
        return super()._record(op, options, operands, node)

    def _translated(
        self, numerics: Numerics | None = None, overrides: Overrides = ()
    ) -> Translation:
        numerics = numerics or Numerics()
        io_type, intermediate_type, compute_type = map(native_type, self._types)
        graph = Graph(
            name=self._name,
            io_data_type=io_type,
            intermediate_data_type=intermediate_type,
            compute_data_type=compute_type,
            batch_invariant=numerics.is_batch_invariant,
        ).fill_missing_properties(_DEFAULT_TYPES)
        return Translation(graph, self._calls, numerics, dict(overrides))

    def _native(self) -> Graph:
        return self._loaded or self._translated().graph

    @property
    def _plans(self) -> Plans:
        if self._made_plans is None:
            self.build_operation_graph()
        return self._made_plans  # type: ignore[return-value]
