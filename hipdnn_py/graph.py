"""The graph that users build: declaring tensors and ops, and the lifecycle."""

from typing import Any, TypeVar

import torch

from hipdnn_py import plan, topology
from hipdnn_py.builder import Builder
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import Registry, default_backend, registry_of
from hipdnn_py.dispatch.target import Target, find_target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, HipdnnError, question, require, require_good
from hipdnn_py.nodes.base import Node, OpAttributes, merged
from hipdnn_py.nodes.sdpa.attributes import SdpaAttributes, SdpaBackwardAttributes
from hipdnn_py.nodes.sdpa.backward import SdpaBwdNode
from hipdnn_py.nodes.sdpa.forward import SdpaFwdNode
from hipdnn_py.operation_graph import OperationGraph
from hipdnn_py.pack import Pack
from hipdnn_py.tensor import TensorAttributes

A = TypeVar("A", bound=OpAttributes)
Device = torch.device | str | int


class Graph(Builder):
    """Declare tensors and ops, `build`, then `execute` as often as you like.

    A node copies the graph's attributes when it is added. A lifecycle step first runs any
    earlier one that has not run yet.
    """

    def __init__(
        self,
        *,
        name: str = "",
        io_data_type: DataType | torch.dtype = DataType.NOT_SET,
        intermediate_data_type: DataType | torch.dtype = DataType.FLOAT,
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
        self._operation_graph: OperationGraph | None = None
        self._placement: tuple[Registry, Target] | None = None
        self._plan: plan.Plan | None = None

    # Ops

    def sdpa(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        attributes: SdpaAttributes | None = None,
        **options: Any,
    ) -> tuple[TensorAttributes, TensorAttributes | None]:
        """Attention. Returns O, and the stats if `generate_stats` is set.

        `options` are the fields of `SdpaAttributes`.
        """
        chosen = merged(SdpaAttributes, attributes, {"q": q, "k": k, "v": v, **options})
        outputs = {"o": "O", "stats": "STATS"} if chosen.generate_stats else {"o": "O"}
        o, *_ = self._add(SdpaFwdNode, chosen, outputs)
        return o, chosen.stats

    def sdpa_backward(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        o: TensorAttributes,
        do: TensorAttributes,
        stats: TensorAttributes,
        attributes: SdpaBackwardAttributes | None = None,
        **options: Any,
    ) -> tuple[TensorAttributes, TensorAttributes, TensorAttributes]:
        """Attention's gradients dQ, dK and dV.

        `options` are the fields of `SdpaBackwardAttributes`.
        """
        inputs = {"q": q, "k": k, "v": v, "o": o, "do": do, "stats": stats}
        chosen = merged(SdpaBackwardAttributes, attributes, {**inputs, **options})
        dq, dk, dv = self._add(SdpaBwdNode, chosen, {"dq": "dQ", "dk": "dK", "dv": "dV"})
        return dq, dk, dv

    def _add(
        self, node_class: type[Node[A]], attributes: A, output_suffixes: dict[str, str]
    ) -> list[TensorAttributes]:
        self._operation_graph = self._plan = None
        return super()._add(node_class, attributes, output_suffixes)

    # Lifecycle

    @question
    def validate(self) -> None:
        """Check the graph, and infer the dims, strides and types that are unset."""
        self._validated_nodes()

    def build_operation_graph(self) -> None:
        """Validate, give every tensor a uid, and freeze the result."""
        self._operation_graph = self._plan = None
        self._frozen()

    def create_execution_plans(
        self, device: Device | None = None, backend: str | None = None
    ) -> None:
        """Choose the device and the backend."""
        graph = self._frozen()
        target = find_target(graph.default_device() if device is None else device)
        self._placement = registry_of(backend or default_backend(target)), target
        self._plan = None

    @question
    def check_support(self) -> None:
        """Whether the backend can run the graph, and if not, why. Compiles nothing."""
        plan.check_support(self._frozen(), *self._placed())

    def build_plans(self) -> None:
        """Choose and compile the kernels."""
        require_good(self.check_support())
        self._plan = plan.Plan(self._frozen(), *self._placed())

    def build(
        self, device: Device | None = None, backend: str | None = None, tune: bool = False
    ) -> None:
        """All the steps from `validate` to `build_plans`."""
        require(not tune, "not implemented: tune=True", ErrorCode.GRAPH_NOT_SUPPORTED)
        self.build_operation_graph()
        self.create_execution_plans(device, backend)
        self.build_plans()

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

    def explain(self) -> str:
        """Which kernels run each node, and why a faster engine was passed over."""
        return self._built().explain()

    def _validated_nodes(self) -> list[topology.AnyNode]:
        for node in self._nodes:
            node.graph_attributes.fill_missing_properties(self)
        return topology.validate(self._nodes, must_be_connected=self.strict_hipdnn)

    def _frozen(self) -> OperationGraph:
        if self._operation_graph is None:
            require(self._nodes, "the graph has no nodes")
            self._operation_graph = OperationGraph.of(self._validated_nodes())
        return self._operation_graph

    def _placed(self) -> tuple[Registry, Target]:
        if self._placement is None:
            self.create_execution_plans()
        assert self._placement is not None
        return self._placement

    def _built(self) -> plan.Plan:
        if self._plan is None:
            raise HipdnnError(ErrorCode.INVALID_VALUE, "the graph is not built; call build() first")
        return self._plan
