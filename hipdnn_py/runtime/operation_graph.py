"""A copy of a graph's nodes and tensors, to validate and lower. Later edits cannot reach it."""

import functools
from collections.abc import Sequence

import torch

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.errors import ErrorCode, naming_node, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Map, Operation, Origin
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.verifier import verify
from hipdnn_py.ops import topology
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.inference import Copies
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.passes.gradient import expand_gradients
from hipdnn_py.tensor import TensorAttributes, spec_of

_ONLY_QUANTIZED = (*PACKED_TYPES, DataType.FP8_E8M0)


class OperationGraph:
    def __init__(self, settings: GraphAttributes, nodes: Sequence[AnyNode]) -> None:
        self.settings = GraphAttributes().fill_missing_properties(settings)
        self.copies = Copies()
        self.nodes = self.copies.of_nodes(nodes, settings)
        self._schedules: dict[bool, Schedule] = {}

    def validate(self) -> "OperationGraph":
        """Checks and completes the copies. All that follows needs this first."""
        self._running_order = topology.validate(self.nodes, self.settings.strict_hipdnn)
        topology.assign_uids(topology.tensors_of(self.nodes))
        return self

    @functools.cached_property
    def specs(self) -> dict[TensorAttributes, TensorSpec]:
        """The value of each of the user's tensors."""
        originals = {copy: original for original, copy in self.copies.items()}
        return {originals[t]: spec_of(t) for t in topology.tensors_of(self._running_order)}

    @property
    def outputs(self) -> list[int]:
        """The uids of the results that have a buffer. No operation defines the empty ones."""
        return [t.get_uid() for t in topology.outputs_of(self.nodes) if not t.is_virtual]

    @functools.cached_property
    def function(self) -> Function:
        """A graph may be valid and yet ask for what no backend has. This refuses it."""
        builder = Builder(Function((), {spec.uid: spec for spec in self.specs.values()}))
        positions = {node: position for position, node in enumerate(self.nodes)}
        for node in self._running_order:
            builder.origin, first = Origin(node.name, positions[node]), len(builder.operations)
            missing = node.unimplemented_options()
            with naming_node(node.name):
                if not missing and any(result.get_volume() for result in node.outputs().values()):
                    node.lower(builder)
                    missing = _unimplemented_results(builder.operations[first:])
                message = f"not implemented: {', '.join(missing)}"
                require(not missing, message, ErrorCode.GRAPH_NOT_SUPPORTED)
        return verify(expand_gradients(builder.finish()))

    def schedule(self, fuses: bool = True) -> Schedule:
        if fuses not in self._schedules:
            self._schedules[fuses] = Schedule(self.function, fuses=fuses)
        return self._schedules[fuses]

    def default_device(self) -> torch.device:
        """That of the `tensor_like` buffers, else the current GPU, else the CPU."""
        homes = {
            tensor.device: spec.name
            for tensor, spec in self.specs.items()
            if tensor.device and tensor.device.type != "meta" and not spec.is_pass_by_value
        }
        found = ", ".join(f"{name!r} on {device}" for device, name in homes.items())
        require(len(homes) <= 1, f"the tensors must be on one device, but there are {found}")
        return next(iter(homes), torch.device("cuda" if torch.cuda.is_available() else "cpu"))


def _unimplemented_results(operations: Sequence[Operation]) -> list[str]:
    maps = [one for one in operations if isinstance(one, Map)]
    return [
        f"writing {one.output.data_type.name} other than by block_scale_quantize"
        for one in maps
        if one.output.data_type in _ONLY_QUANTIZED
    ]
