"""A compiled graph: its steps, and where its intermediates live."""

from typing import Any

import torch

from hipdnn_py.dispatch.engine import WORKSPACE_ALIGNMENT, round_up_to_alignment
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import Choice, Registry
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, naming_node, require
from hipdnn_py.operation_graph import OperationGraph
from hipdnn_py.pack import Binder, Pack
from hipdnn_py.tensor import TensorAttributes, TensorSpec


def check_support(graph: OperationGraph, registry: Registry, target: Target) -> None:
    for operation in graph.operations:
        with naming_node(operation.name):
            require(not operation.refusal, operation.refusal, ErrorCode.GRAPH_NOT_SUPPORTED)
            registry.check_support(operation.problem, target)


class Plan:
    """The workspace holds the scratch memory that the steps share, then the virtual tensors."""

    def __init__(self, graph: OperationGraph, registry: Registry, target: Target) -> None:
        self._graph, self._registry, self._target = graph, registry, target
        self._choices: list[Choice] = []
        for operation in graph.operations:
            with naming_node(operation.name):
                self._choices.append(registry.build(operation.problem, target))
        self._binder = Binder(graph, target.device)
        self._misaligned_plans: dict[frozenset[int], Plan] = {}

        used = max(choice.step.scratch_bytes for choice in self._choices)
        self._virtual_offsets: dict[TensorSpec, int] = {}
        for spec in graph.specs.values():
            if spec.is_virtual:
                self._virtual_offsets[spec] = offset = round_up_to_alignment(used)
                used = offset + spec.span_bytes
        # The slack lets a workspace start at any address.
        self.workspace_bytes = used and used + WORKSPACE_ALIGNMENT

    @property
    def kernels(self) -> list[KernelKey]:
        return [key for choice in self._choices for key in choice.step.kernels]

    def execute(
        self, pack: Pack, workspace: Any, check_lengths: bool
    ) -> dict[TensorAttributes, torch.Tensor]:
        if workspace is not None:
            workspace = self._binder.checked_workspace(workspace, self.workspace_bytes)
        buffers, outputs, misaligned = self._binder.bind(pack, workspace)
        if check_lengths:
            for operation in self._graph.operations:
                with naming_node(operation.name):
                    operation.check_lengths(buffers)
        plan = self._for_misaligned(misaligned) if misaligned else self
        plan._run(buffers, workspace)
        return outputs

    def explain(self) -> str:
        target = self._target
        lines = [
            f"{self._registry.backend} backend on {target.device} ({target.arch}), "
            f"workspace {self.workspace_bytes:,} bytes"
        ]
        for operation, choice in zip(self._graph.operations, self._choices, strict=True):
            lines.append(f"node {operation.name!r}: {operation.problem.describe()}")
            lines.append(f"  runs on {choice.engine.name}")
            lines += [f"    {key.identifier}" for key in choice.step.kernels]
            lines += [f"  passed over {reason}" for reason in choice.passed_over]
        return "\n".join(lines)

    def _for_misaligned(self, uids: frozenset[int]) -> "Plan":
        if uids not in self._misaligned_plans:
            graph = self._graph.misaligned(uids)
            self._misaligned_plans[uids] = Plan(graph, self._registry, self._target)
        return self._misaligned_plans[uids]

    def _run(self, buffers: dict[int, Any], workspace: torch.Tensor | None) -> None:
        if size := self.workspace_bytes:
            # A plan for misaligned buffers may need more than the user was told.
            if workspace is None or workspace.nbytes < size:
                workspace = torch.empty(size, dtype=torch.uint8, device=self._target.device)
            if skip := -workspace.data_ptr() % WORKSPACE_ALIGNMENT:
                workspace = workspace[skip:]
            for spec, offset in self._virtual_offsets.items():
                buffers[spec.uid] = spec.view_of(workspace, offset)
        for choice in self._choices:
            choice.step.run(buffers, workspace)
