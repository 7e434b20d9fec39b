"""The graph that users build: declaring tensors and ops, and the lifecycle."""

import copy
import importlib
import logging
import pkgutil
import time
from typing import Any, TypeVar

import attrs
import torch

from hipdnn_py import ops
from hipdnn_py.dispatch.dispatcher import Dispatcher
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import default_backend, get_registry
from hipdnn_py.dispatch.selection import Pin, Selector
from hipdnn_py.dispatch.target import Target, as_target, find_target
from hipdnn_py.drawing import Picture
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import HipdnnError, refuse, require, require_good, returns_error
from hipdnn_py.ir.text import as_text
from hipdnn_py.ops import topology
from hipdnn_py.ops.attributes import GraphAttributes, OpAttributes
from hipdnn_py.ops.base import Node
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.ops.registry import GRAPH_METHODS
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.preview import Preview
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.runtime.pack import Pack
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.snapshot import Snapshot
from hipdnn_py.storage import saving
from hipdnn_py.tensor import TensorAttributes

A = TypeVar("A", bound=OpAttributes)
G = TypeVar("G", bound="Graph")
Device = torch.device | str | int

_LOG = logging.getLogger("hipdnn_py")


class Graph(PointwiseGraph):
    """Declare tensors and ops, `build`, then `execute` as often as you like.

    A node copies the graph's attributes when it is added. A lifecycle step first runs any
    earlier one that has not run yet. Once the graph is built, it means what it meant then: edits of
    its tensors wait for the next build.
    """

    def __init__(
        self,
        *,
        name: str = "",
        io_data_type: DataType | torch.dtype = DataType.NOT_SET,
        intermediate_data_type: DataType | torch.dtype = DataType.NOT_SET,
        compute_data_type: DataType | torch.dtype = DataType.FLOAT,
        strict_hipdnn: bool = False,
    ) -> None:
        super().__init__(
            name=name,
            io_data_type=io_data_type,
            intermediate_data_type=intermediate_data_type,
            compute_data_type=compute_data_type,
            strict_hipdnn=strict_hipdnn,
        )
        # Of the nodes added here. Any others came from a file or a graph, with nothing unset.
        self._settings_when_added: dict[topology.AnyNode, GraphAttributes] = {}
        self._snapshot: Snapshot | None = None  # What the operation graph was made from.
        self._operation_graph: OperationGraph | None = None
        self._schedule: Schedule | None = None
        # Questions freeze the graph too, but only a build holds it frozen through later edits.
        self._is_held = False
        self._dispatcher: Dispatcher | None = None
        self._pins: list[Pin] = []
        self._plan: Plan[TensorAttributes] | None = None
        self._preview = Preview()

    def __getstate__(self) -> tuple[Any, ...]:
        """A copy has the declarations and the pins, and is not built."""
        settings = attrs.asdict(self, recurse=False)
        return settings, [*self._nodes], [*self._pins], {**self._settings_when_added}

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Graph.__init__(self, **state[0])
        self._nodes, self._pins, self._settings_when_added = state[1:]
        self._adopt(self.tensors)

    def _add(
        self, node_class: type[Node[A]], attributes: A, output_suffixes: dict[str, str]
    ) -> list[TensorAttributes]:
        outputs = super()._add(node_class, attributes, output_suffixes)
        node = self._nodes[-1]
        self._settings_when_added[node] = copy.copy(node.graph_attributes)
        self._thaw()
        return outputs

    def _dims_of(self, tensor: TensorAttributes) -> list[int]:
        return self._preview.dims_of(tensor, self._nodes) or super()._dims_of(tensor)

    def _completed(self, tensor: TensorAttributes) -> TensorAttributes:
        if not tensor.is_virtual and tensor not in topology.tensors_of(self._nodes):
            return copy.copy(tensor).fill_from_context(self)
        graph, twin = copy.deepcopy((self, tensor))
        graph._validated_nodes()
        return twin

    # Lifecycle

    @returns_error
    def validate(self) -> None:
        """Check the graph, and infer the dims, strides and types that are unset."""
        self._validated_nodes()

    def build_operation_graph(self) -> None:
        """Validate, give every tensor a uid, and freeze the result."""
        self._thaw()
        self._frozen()
        self._is_held = True

    def create_execution_plans(
        self,
        device: Device | None = None,
        backend: str | None = None,
        *,
        target: Target | str | None = None,
        tier: str | None = None,
    ) -> None:
        """Choose the device and the backend. `build` describes the arguments."""
        graph = self._frozen()
        require(device is None or target is None, "give a device or a target, not both")
        if target is None:
            target = find_target(graph.default_device() if device is None else device)
        target = as_target(target)
        registry = get_registry(backend or default_backend(target))
        self._dispatcher = Dispatcher(registry, target, tier)
        self._plan = None

    @returns_error
    def check_support(self) -> None:
        """Whether the backend can run the graph, and if not, why. Compiles nothing."""
        Selector(self._placed()).check_support(self._fused())

    def candidates(self, node: str | None = None) -> list[KernelKey]:
        """The kernels that could run the graph, or the node of this name. Compiles nothing."""
        require_good(self.check_support())
        found = Selector(self._placed()).candidates(self._fused(), node)
        return list(dict.fromkeys(candidate.key for _, candidate in found))

    def pin(self, kernel: KernelKey | str, node: str | None = None, **changes: Any) -> None:
        """Have the next build use a candidate wherever it is one, or only for this node.

        `changes` replace fields of its algorithm, or its `split_k`.
        """
        require(
            isinstance(kernel, KernelKey | str),
            f"the kernel is of type {type(kernel).__name__}; it must be a key or an identifier",
        )
        pin = Pin(kernel, node, changes)
        Selector(self._placed(), [pin]).pinned(self._fused())
        self._pins.append(pin)
        self._plan = None

    def build_plans(self, *, tune: bool = False) -> None:
        """Choose and compile the kernels. `tune` times the candidates, and remembers the winner."""
        require_good(self.check_support())
        selector = Selector(self._placed(), tuple(self._pins), tune)
        start, graph = time.perf_counter(), self._frozen()
        self._plan = Plan(graph.specs, self._fused(), selector, graph.empty_outputs)
        self._is_held = True
        if _LOG.isEnabledFor(logging.INFO):
            seconds, text = (
                time.perf_counter() - start,
                self.explain(source=_LOG.isEnabledFor(logging.DEBUG)),
            )
            _LOG.info("built graph %r in %.3f s: %s", self.name, seconds, text)

    def build(
        self,
        device: Device | None = None,
        backend: str | None = None,
        tune: bool = False,
        *,
        target: Target | str | None = None,
        tier: str | None = None,
    ) -> None:
        """All the steps from `validate` to `build_plans`. If one fails, an earlier build stays.

        Args:
            device: Defaults to that of the `tensor_like` buffers, else the current GPU or the CPU.
            backend: "triton" or "reference". Defaults to Triton on a GPU.
            tune: Time the candidates for each kernel, and remember the winners.
            target: In place of a device, an architecture such as "sm_90". The graph then compiles
                with no GPU and can be inspected, but not executed.
            tier: "portable" or "hopper", to use no other tier for the ops that it has kernels for.
        """
        before = dict(vars(self))
        try:
            self.build_operation_graph()
            self.create_execution_plans(device, backend, target=target, tier=tier)
            self.build_plans(tune=tune)
        except BaseException:
            if before["_plan"] is None:
                self._is_held = False
            else:
                vars(self).update(before)
            raise

    def execute(
        self, pack: Pack, workspace: Any = None, *, check_lengths: bool = False
    ) -> dict[TensorAttributes, torch.Tensor]:
        """Run on the current stream, and return the outputs by tensor.

        `pack` maps tensors, uids or names to torch tensors or DLPack objects. Outputs that it
        leaves out are allocated, and so is the workspace. `check_lengths` first reads sequence
        lengths and offsets back from the device, and raises if one is wrong.
        """
        return self._built().execute(pack, workspace, check_lengths)

    def get_workspace_size(self) -> int:
        """In bytes."""
        return self._built().workspace_bytes

    @property
    def kernels(self) -> list[KernelKey]:
        """One key per launch, in order."""
        return self._built().kernels

    def explain(self, *, source: bool = False, ir: bool = False) -> str:
        """What was fused, which kernels run it, and why a faster engine was passed over.

        `source` adds the code that was generated for the pointwise nodes. `ir` adds the IR that the
        backend got, after its passes.
        """
        explanation = self._built().explain(source)
        return f"{explanation}\n\n{as_text(self._fused().function)}" if ir else explanation

    # Saving and drawing

    @property
    def tensors(self) -> list[TensorAttributes]:
        """Those that its nodes read and write, in order of first use."""
        return topology.tensors_of(self._nodes)

    def find_tensor(self, key: int | str) -> TensorAttributes:
        """The tensor of this uid or name."""
        found = [tensor for tensor in self.tensors if key in (tensor.uid, tensor.name)]
        require(len(found) == 1, f"{len(found)} tensors have the uid or name {key!r}")
        return found[0]

    def to_json(self) -> str:
        """The graph as it was built, or else as it is now, validated and with every uid given."""
        snapshot = self._meaning()
        return saving.text_of(snapshot.settings, snapshot.nodes)

    @classmethod
    def from_json(cls: type[G], text: str | bytes) -> G:
        """A new graph, valid but not yet built."""
        from hipdnn_py.storage import loading  # Its library is slow to import.

        settings, nodes = loading.parts_of(text)
        graph = cls._of(settings, nodes)
        graph._validated_nodes()
        graph._adopt(graph.tensors)
        return graph

    def to_dot(self) -> str:
        """A picture of the nodes, shapes and fusion groups, in Graphviz's language."""
        return self._picture().to_dot()

    def to_svg(self) -> str:
        """The same picture, ready to show. It needs Graphviz's `dot` program."""
        return self._picture().to_svg()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self._picture().for_notebook()

    @classmethod
    def _of(cls: type[G], settings: GraphAttributes, nodes: list[topology.AnyNode]) -> G:
        graph = cls(**attrs.asdict(settings, recurse=False))
        graph._nodes = nodes
        return graph

    def _picture(self) -> Picture:
        graph = self if self._is_held else copy.deepcopy(self)  # The user's tensors stay the same.
        try:
            groups, fault = Schedule(graph._frozen().function()).groups, ""
        except HipdnnError as failure:
            groups, fault = [], str(failure)
        if snapshot := graph._snapshot:
            return Picture(fault or snapshot.settings.name, snapshot.nodes, groups)
        return Picture(fault, graph._nodes, groups)

    def _forget_inferred(self) -> None:
        for node, settings in self._settings_when_added.items():
            node.graph_attributes = copy.copy(settings)
        for node in self._nodes:
            node.graph_attributes.fill_missing_properties(self)
        topology.forget_inferred(list(self._settings_when_added))

    def _validated_nodes(self) -> list[topology.AnyNode]:
        self._forget_inferred()
        return topology.validate(self._nodes, must_be_connected=self.strict_hipdnn)

    def _meaning(self) -> Snapshot:
        """The graph as it was built, or else as it is now."""
        if self._is_held and self._snapshot is not None:
            return self._snapshot
        ordered = self._validated_nodes()
        topology.assign_uids(self.tensors)
        return Snapshot(self, self._nodes, ordered)

    def _thaw(self) -> None:
        self._snapshot = self._operation_graph = self._schedule = self._plan = None
        self._is_held = False

    def _frozen(self) -> OperationGraph:
        if not self._is_held and self._snapshot and self._snapshot.is_outdated(self):
            self._thaw()
        if self._operation_graph is None:
            require(self._nodes, "the graph has no nodes")
            ordered = self._validated_nodes()
            self._operation_graph = OperationGraph.of(self._nodes, ordered)
            self._snapshot = Snapshot(self, self._nodes, ordered)
        return self._operation_graph

    def _fused(self) -> Schedule:
        graph, fuses = self._frozen(), self._placed().registry.fuses
        if self._schedule is None or self._schedule.is_fused != fuses:
            self._schedule = Schedule(graph.function(), fuses=fuses)
        return self._schedule

    def _placed(self) -> Dispatcher:
        if self._dispatcher is None:
            self.create_execution_plans()
        assert self._dispatcher is not None
        return self._dispatcher

    def _built(self) -> Plan[TensorAttributes]:
        if self._plan is None:
            refuse("the graph is not built; call build() first")
        return self._plan


# Each file of `ops` registers its methods as it is imported.
for _module in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}."):
    importlib.import_module(_module.name)
for _name, _method in GRAPH_METHODS.items():
    setattr(Graph, _name, _method)
