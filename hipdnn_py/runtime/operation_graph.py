"""A validated graph, lowered to the IR, where later changes to its tensors cannot reach it."""

from collections.abc import Mapping, Sequence

import attrs
import torch

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.errors import ErrorCode, naming_node, refuse, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Map, Operation, Origin
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.verifier import verify
from hipdnn_py.ops import topology
from hipdnn_py.ops.topology import AnyNode
from hipdnn_py.passes.gradient import expand_gradients
from hipdnn_py.tensor import TensorAttributes, spec_of

_ONLY_QUANTIZED = (*PACKED_TYPES, DataType.FP8_E8M0)


@attrs.frozen
class OperationGraph:
    specs: Mapping[TensorAttributes, TensorSpec]  # The value of each of the user's tensors.
    empty_outputs: tuple[int, ...]  # Their uids. No operation defines them.
    _lowered: Function
    _unimplemented: Mapping[str, list[str]]  # By node, what it asks for that no backend has.

    @classmethod
    def of(cls, nodes: Sequence[AnyNode], running_order: Sequence[AnyNode]) -> "OperationGraph":
        declared = topology.tensors_of(running_order)
        topology.assign_uids(declared)
        specs = {tensor: spec_of(tensor) for tensor in declared}
        builder = Builder(Function((), {spec.uid: spec for spec in specs.values()}))
        positions = {node: position for position, node in enumerate(nodes)}
        unimplemented = {}
        for node in running_order:
            builder.origin, first = Origin(node.name, positions[node]), len(builder.operations)
            missing, results = node.unimplemented_options(), node.outputs().values()
            if not missing and any(result.get_volume() for result in results):
                node.lower(builder)
                missing = _unimplemented_results(builder.operations[first:])
            if missing:
                unimplemented[node.name] = missing
        written = [specs[tensor] for tensor in topology.outputs_of(nodes)]
        empty = tuple(one.uid for one in written if one.is_empty and not one.is_virtual)
        return cls(specs, empty, builder.finish(), unimplemented)

    def function(self) -> Function:
        """A graph may be valid and yet ask for what no backend has. This refuses it."""
        for node, missing in self._unimplemented.items():
            with naming_node(node):
                refuse(f"not implemented: {', '.join(missing)}", ErrorCode.GRAPH_NOT_SUPPORTED)
        return verify(expand_gradients(self._lowered))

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
