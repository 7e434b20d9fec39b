"""A validated graph, frozen, so that later changes to its tensors cannot reach a plan."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py import topology
from hipdnn_py.errors import require
from hipdnn_py.nodes.base import Output
from hipdnn_py.nodes.sdpa.problem import Attention
from hipdnn_py.nodes.sdpa.sequences import read_extents
from hipdnn_py.tensor import TensorAttributes, TensorSpec


@attrs.frozen
class Operation:
    name: str
    problem: Any  # A `Problem`, unless there is a refusal.
    refusal: str = ""  # What the node asks for that no backend implements.

    @classmethod
    def of(cls, node: topology.AnyNode) -> "Operation":
        if options := node._unimplemented_options():
            return cls(node._name, None, f"not implemented: {', '.join(options)}")
        return cls(node._name, node._lower())

    def check_lengths(self, buffers: Mapping[int, Any]) -> None:
        if isinstance(self.problem, Attention):
            read_extents(self.problem, buffers)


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
            operations=tuple(map(Operation.of, ordered_nodes)),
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

        def loosen(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(loosen, value))
            if not attrs.has(type(value)):
                return value
            fields = {k: loosen(v) for k, v in attrs.asdict(value, recurse=False).items()}
            if isinstance(value, TensorSpec) and value.uid in uids:
                fields["alignment"] = 1
            return type(value)(**fields)

        return attrs.evolve(self, operations=loosen(self.operations))
