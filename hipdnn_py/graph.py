"""The graph that users build: declaring tensors and ops, and the lifecycle."""

import copy
import importlib
import logging
import pkgutil
import time
from typing import Any

import attrs
import torch
from typing_extensions import Self

from hipdnn_py import ops
from hipdnn_py.common.garbage import uncollected
from hipdnn_py.dispatch.dispatcher import INVARIANT_TIER, Dispatcher
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import default_backend
from hipdnn_py.dispatch.selection import Pin, Selector
from hipdnn_py.dispatch.target import Target, as_target, find_target
from hipdnn_py.drawing import Picture
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import HipdnnError, refuse, require, returns_error
from hipdnn_py.ir import sizes as symbolic
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.guard_table import GuardTable
from hipdnn_py.ir.text import as_text
from hipdnn_py.ops import topology
from hipdnn_py.ops.attributes import OpAttributes
from hipdnn_py.ops.base import NODE_CLASSES, AnyNode
from hipdnn_py.ops.inference import Shapes
from hipdnn_py.ops.methods import op_method
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.runtime.pack import Pack
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.runtime.saved_plan import saved_plan, selector_for
from hipdnn_py.runtime.sized_plan import SizedPlan
from hipdnn_py.storage import plan_file, saving
from hipdnn_py.tensor import TensorAttributes

Device = torch.device | str | int
_State = tuple[dict[str, Any], list[AnyNode], list[Pin]]  # The first part has the settings.

_LOG = logging.getLogger("hipdnn_py")
_NOT_BUILT = "the graph is not built; call build() first"
_NO_SIZES = "sizes are given, but the graph has no Size"


class Graph(PointwiseGraph):
    """A computation on tensors: declare it, `build` it once, and `execute` it as often as you like.

    Each op is a method that adds a node and returns its results. They are virtual, which means that
    they have no buffer, until you call `set_output(True)` on them. A built graph keeps its meaning:
    edits of its tensors wait for the next build.

    Args:
        name: The title of its picture.
        io_data_type: The type of the inputs and outputs that have none of their own.
        intermediate_data_type: The same for virtual tensors. Unset, each op chooses, as in PyTorch.
        compute_data_type: The least precise type that nodes may compute in.
        strict_hipdnn: Whether to refuse the graphs and options that hipDNN refuses.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower.
    """

    def __init__(
        self,
        *,
        name: str = "",
        io_data_type: DataType | torch.dtype = DataType.NOT_SET,
        intermediate_data_type: DataType | torch.dtype = DataType.NOT_SET,
        compute_data_type: DataType | torch.dtype = DataType.FLOAT,
        strict_hipdnn: bool = False,
        batch_invariant: bool = False,
    ) -> None:
        super().__init__(
            name=name,
            io_data_type=io_data_type,
            intermediate_data_type=intermediate_data_type,
            compute_data_type=compute_data_type,
            strict_hipdnn=strict_hipdnn,
            batch_invariant=batch_invariant,
        )
        self._shapes = Shapes()
        self._pins: list[Pin] = []
        # What the steps of the lifecycle have made so far.
        self._frozen: OperationGraph | None = None
        self._dispatcher: Dispatcher | None = None
        self._plan: Plan[TensorAttributes] | None = None  # With sizes, it is that of the hints.
        self._sized: SizedPlan | None = None  # It is out of date while `_plan` is None.

    def __getstate__(self) -> _State:
        """A copy has the declarations and the pins, and is not built."""
        return attrs.asdict(self, recurse=False), [*self.nodes], [*self._pins]

    def __setstate__(self, state: _State) -> None:
        settings, nodes, pins = state
        Graph.__init__(self, **settings)
        self.nodes, self._pins = nodes, pins
        self._adopt(self.tensors)

    def _add(self, node_class: type[AnyNode], attributes: OpAttributes) -> None:
        super()._add(node_class, attributes)
        self._frozen = self._plan = None

    def _dims_of(self, tensor: TensorAttributes) -> list[int]:
        with symbolic.estimating():
            return self._shapes.dims_of(tensor, self.nodes, self) or super()._dims_of(tensor)

    def _completed(self, tensor: TensorAttributes) -> TensorAttributes:
        if tensor not in self.tensors:
            return copy.copy(tensor).fill_from_context(self)
        return OperationGraph(self, self.nodes).validate().copies[tensor]

    # Lifecycle. Each step first runs any earlier one that has not run yet.

    @returns_error
    def validate(self) -> None:
        """Checks the graph, and fills in the dims, strides and types that are unset."""
        self._validated()

    def build_operation_graph(self) -> None:
        """Validates the graph, gives every tensor a uid, and freezes the result."""
        self._frozen = self._plan = None
        require(self.nodes, "the graph has no nodes")
        self._frozen = self._current()

    def create_execution_plans(
        self,
        device: Device | None = None,
        backend: str | None = None,
        *,
        target: Target | str | None = None,
        tier: str | None = None,
    ) -> None:
        """Chooses the device and the backend. `build` describes the arguments."""
        target = _target_for(self._current(), device, target)
        if self.batch_invariant:
            require(tier in (None, INVARIANT_TIER), "a batch-invariant graph has a tier of its own")
            tier = INVARIANT_TIER
        dispatcher = Dispatcher(backend or default_backend(target), target, tier)
        dispatcher.check_backend_and_tier()
        self._dispatcher, self._plan = dispatcher, None

    @returns_error
    def check_support(self) -> None:
        """Says whether the backend can run the graph, and if not, why. Compiles nothing."""
        self._current().ask(lambda graph: _supported(graph, self._selector()))

    def candidates(self, node: str | None = None) -> list[KernelKey]:
        """The kernels that could run the graph, or the node of this name. Compiles nothing."""
        selector = self._selector()
        found = self._current().ask(
            lambda graph: [*selector.candidates(_supported(graph, selector), node)]
        )
        return list(dict.fromkeys(candidate.key for _, candidate in found))

    def pin(self, kernel: KernelKey | str, node: str | None = None, **changes: object) -> None:
        """Makes the next build use this kernel, in place of its own choice.

        Args:
            kernel: One of the `candidates`, or its identifier.
            node: The name of the node to use it for. Left out, it is used wherever it can be.
            **changes: New values for fields of the kernel's algorithm, or for its `split_k`.
        """
        require(
            isinstance(kernel, KernelKey | str),
            f"the kernel is of type {type(kernel).__name__}; it must be a key or an identifier",
        )
        pin = Pin(kernel, node, changes)
        selector = Selector(self._selector().dispatcher, [pin])
        self._current().ask(lambda graph: selector.pinned(graph.schedule(selector.fusion)))
        self._pins.append(pin)
        self._plan = None

    def build_plans(self, *, tune: bool = False) -> None:
        """Chooses and compiles the kernels. `tune` times the candidates, and keeps the fastest."""
        self._build_with(attrs.evolve(self._selector(), tune=tune))

    def _build_with(self, selector: Selector) -> None:
        start, graph = time.perf_counter(), self._current()
        if graph.symbols:
            self._sized = SizedPlan(graph, selector)
            self._plan = self._sized.at_hints
        else:
            self._plan = Plan(graph.specs, graph.outputs, _supported(graph, selector), selector)
            self._sized = None
        self._frozen = graph
        if _LOG.isEnabledFor(logging.INFO):
            seconds = time.perf_counter() - start
            text = self.explain(source=_LOG.isEnabledFor(logging.DEBUG))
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
        """Runs every step from `validate` to `build_plans`. If one fails, an earlier build stays.

        Args:
            device: Defaults to that of the `tensor_like` buffers, else the current GPU or the CPU.
            backend: "triton" or "reference". Defaults to Triton on a GPU.
            tune: Time the candidates for each kernel, and remember the winners.
            target: In place of a device, an architecture such as "sm_90". The graph then compiles
                with no GPU and can be inspected, but not executed.
            tier: "portable" or "hopper", to use no other tier for the ops that it has kernels for.
        """
        before = self._frozen, self._dispatcher, self._plan, self._sized
        was_built = self._plan is not None
        try:
            self.build_operation_graph()
            self.create_execution_plans(device, backend, target=target, tier=tier)
            self.build_plans(tune=tune)
        except BaseException:
            self._frozen = None
            if was_built:
                self._frozen, self._dispatcher, self._plan, self._sized = before
            raise

    def build_variants(self) -> None:
        """Builds for all values of its sizes, from `min` to `max`. No `execute` then compiles."""
        if sized := self._sized_plan():
            sized.build_variants()

    @property
    def variants(self) -> list[str]:
        """For each plan that is built so far, the sizes that it serves."""
        sized = self._sized_plan()
        return sized.guards if sized else ["any sizes"]

    def _sized_plan(self) -> SizedPlan | None:
        """None if the graph has no sizes."""
        require(self._plan is not None, _NOT_BUILT)
        return self._sized

    def execute(
        self,
        pack: Pack,
        workspace: object = None,
        *,
        check_lengths: bool = False,
        sizes: Sizes | None = None,
    ) -> dict[TensorAttributes, torch.Tensor]:
        """Runs the built graph on the current stream, and returns each output's buffer.

        Args:
            pack: Maps each input, or its uid or name, to a torch tensor or DLPack object with the
                declared type, dims and strides. Outputs that it leaves out are allocated.
            workspace: A buffer of `get_workspace_size()` bytes. Left out, it is allocated.
            check_lengths: First read sequence lengths, offsets, labels and indices back from the
                device, and raise if one is wrong.
            sizes: By name, the value of each `Size` that no input's dims give.
        """
        plan = self._plan or self.plan
        if self._sized is not None:
            return self._sized.execute(pack, workspace, check_lengths, sizes)
        if sizes:
            refuse(_NO_SIZES)
        return plan.execute(pack, workspace, check_lengths)

    @property
    def plan(self) -> Plan[TensorAttributes]:
        """What the build made, for libraries that launch it themselves. Its members may change."""
        if self._plan is None:
            refuse(_NOT_BUILT)
        return self._plan

    def get_workspace_size(self, sizes: Sizes | None = None) -> int:
        """The bytes of temporary memory that `execute` needs.

        Args:
            sizes: By name, the value of each `Size`. One that is left out has its hint.
        """
        if not sizes:
            return self.plan.workspace_bytes
        sized = self._sized_plan() or refuse(_NO_SIZES)
        return sized.at(sizes).workspace_bytes

    @property
    def kernels(self) -> list[KernelKey]:
        """The key of each kernel that `execute` launches, in order."""
        return [key for choice in self.plan.choices for key in choice.step.kernels]

    def explain(self, *, source: bool = False, ir: bool = False) -> str:
        """Says what was fused, which kernels run it, and why a faster engine was passed over.

        Args:
            source: Add the code that was generated for the pointwise nodes.
            ir: Add the IR that the backend got, after its passes.
        """
        with symbolic.estimating():
            explanation = self.plan.explain(source)
            return f"{explanation}\n\n{as_text(self.plan.schedule.function)}" if ir else explanation

    # Saving and drawing

    @property
    def tensors(self) -> list[TensorAttributes]:
        """The tensors that its nodes read and write, in order of first use."""
        return topology.tensors_of(self.nodes)

    def find_tensor(self, key: int | str) -> TensorAttributes:
        """The one tensor that has this uid or name."""
        found = [tensor for tensor in self.tensors if key in (tensor.uid, tensor.name)]
        require(len(found) == 1, f"{len(found)} tensors have the uid or name {key!r}")
        return found[0]

    def to_json(self) -> str:
        """The graph as it was built, or else as it is now, validated and with every uid given."""
        graph = self._current()
        return saving.text_of(graph)

    @classmethod
    @uncollected()
    def from_json(cls, text: str | bytes) -> Self:
        """A new graph from the text of `to_json`. It is valid, but not yet built."""
        from hipdnn_py.storage import loading  # Its library is slow to import.

        settings, nodes = loading.parts_of(text)
        graph = cls(**attrs.asdict(settings, recurse=False))
        graph.nodes = nodes
        graph._validated()
        graph._adopt(graph.tensors)
        return graph

    def save_plan(self, file: plan_file.File) -> None:
        """Saves the built graph with its machine code, so that `load_plan` compiles nothing.

        If every `Size` has a `max`, this first builds the variants for all of their values.

        Args:
            file: A path, which is replaced atomically, or a file that is open for writing bytes.
        """
        sized = self._sized_plan()
        built = sized.with_guard_tables() if sized else [(self.plan, GuardTable())]
        plan_file.write(file, self.to_json(), saved_plan(built))

    @classmethod
    def load_plan(
        cls,
        file: plan_file.File,
        device: Device | None = None,
        *,
        target: Target | str | None = None,
    ) -> Self:
        """A built graph, from what `save_plan` wrote. That is machine code, so trust its source.

        A plan for another architecture, or from another release, is built again with a warning.

        Args:
            file: A path, or a file that is open for reading bytes.
            device: Defaults to the current GPU, or else the CPU.
            target: In place of a device, an architecture such as "sm_90", to inspect the plan.
        """
        contents = plan_file.read(file)
        graph = cls.from_json(contents.graph)
        graph.build_operation_graph()
        target = _target_for(graph._current(), device, target)
        if plan := contents.plan_for(target):
            selector = selector_for(plan, target)
            graph._dispatcher = selector.dispatcher
            graph._build_with(selector)
        else:
            graph.build(target=target)
        return graph

    def to_dot(self) -> str:
        """A picture of the nodes, shapes and fusion groups, in Graphviz's language."""
        return self._picture().to_dot()

    def to_svg(self) -> str:
        """The same picture, ready to show. It needs Graphviz's `dot` program."""
        return self._picture().to_svg()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self._picture().for_notebook()

    def _picture(self) -> Picture:
        """Drawing leaves the user's tensors as they are. A faulty graph has its fault as title."""
        graph = self._frozen or OperationGraph(self, self.nodes)
        try:
            require(graph.nodes, "the graph has no nodes")
            groups = (self._frozen or graph.validate()).at_hints.schedule().groups
        except HipdnnError as failure:
            return Picture(str(failure), graph.nodes, [])
        return Picture(graph.settings.name, graph.nodes, groups)

    def _validated(self) -> OperationGraph:
        graph = OperationGraph(self, self.nodes).validate()
        graph.copies.publish()
        return graph

    def _current(self) -> OperationGraph:
        """The graph as it was frozen, or else as it is now."""
        if self._frozen is not None:
            return self._frozen
        topology.assign_uids(self.tensors)
        return self._validated()

    def _selector(self) -> Selector:
        """The choices of the latest build, or else of the next."""
        if self._plan is not None:
            return self._plan.selector
        if self._dispatcher is None:
            self.create_execution_plans()
        assert self._dispatcher is not None
        return Selector(self._dispatcher, tuple(self._pins))


def _supported(graph: OperationGraph, selector: Selector) -> Schedule:
    """Its schedule, once the backend has said that it can run every group."""
    require(graph.nodes, "the graph has no nodes")
    schedule = graph.schedule(selector.fusion)
    selector.check_support(schedule)
    return schedule


def _target_for(
    graph: OperationGraph, device: Device | None, target: Target | str | None
) -> Target:
    require(device is None or target is None, "give a device or a target, not both")
    if target is None:
        return find_target(graph.default_device() if device is None else device)
    return as_target(target)


# Importing an op's file registers its node classes.
for _module in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}."):
    importlib.import_module(_module.name)
for _node_class in NODE_CLASSES.values():
    setattr(Graph, _node_class.method, op_method(_node_class))
