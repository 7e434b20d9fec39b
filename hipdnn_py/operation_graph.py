"""A validated graph, frozen, so that later changes to its tensors cannot reach a plan."""

from collections.abc import Mapping, Sequence

import attrs
import torch

from hipdnn_py import topology
from hipdnn_py.errors import require
from hipdnn_py.nodes.base import Output, Problem
from hipdnn_py.tensor import TensorAttributes, TensorSpec


@attrs.frozen
class Operation:
    name: str
    problem: Problem
    unimplemented_options: tuple[str, ...]


@attrs.frozen
class OperationGraph:
    operations: tuple[Operation, ...]  # In running order.
    specs: Mapping[TensorAttributes, TensorSpec]
    written: frozenset[TensorAttributes]

    @classmethod
    def of(cls, ordered_nodes: Sequence[topology.AnyNode]) -> "OperationGraph":
        tensors = topology.tensors_of(ordered_nodes)
        topology.assign_uids(tensors)
        return cls(
            operations=tuple(
                Operation(node._name, node._lower(), tuple(node._unimplemented_options()))
                for node in ordered_nodes
            ),
            specs={tensor: TensorSpec.of(tensor) for tensor in tensors},
            written=frozenset(topology.tensors_of(ordered_nodes, Output)),
        )

    def default_device(self) -> torch.device:
        """That of the `tensor_like` buffers, else the current GPU, else the CPU."""
        homes = {
            tensor._device: spec.name
            for tensor, spec in self.specs.items()
            if tensor._device and tensor._device.type != "meta" and not spec.is_pass_by_value
        }
        found = ", ".join(f"{name!r} on {device}" for device, name in homes.items())
        require(len(homes) <= 1, f"the tensors must be on one device, but there are {found}")
        return next(iter(homes), torch.device("cuda" if torch.cuda.is_available() else "cpu"))

    def misaligned(self, uids: frozenset[int]) -> "OperationGraph":
        """The same graph, promising nothing of where the buffers of these tensors start."""

        def loosen(value: object) -> object:
            if isinstance(value, TensorSpec) and value.uid in uids:
                return attrs.evolve(value, alignment=1)
            return value

        def loosen_all(operation: Operation) -> Operation:
            fields = attrs.asdict(operation.problem, recurse=False)  # type: ignore[arg-type]
            problem = type(operation.problem)(**{k: loosen(v) for k, v in fields.items()})
            return attrs.evolve(operation, problem=problem)

        return attrs.evolve(self, operations=tuple(map(loosen_all, self.operations)))
