"""A validated graph, frozen, so that later changes to its tensors cannot reach a plan."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py import topology
from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.errors import ErrorCode, naming_node, refuse, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.primitives import Elementwise, tensors_of
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.ops.base import Input, Output
from hipdnn_py.tensor import TensorAttributes, spec_of

_ONLY_QUANTIZED = (*PACKED_TYPES, DataType.FP8_E8M0)


@attrs.frozen
class Operation:
    """One of the records that a node became, with the uids of its tensors."""

    node: str
    record: Any
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class Tensors(dict[int, TensorSpec]):
    """By uid."""

    def __init__(self, specs: Mapping[int, TensorSpec]) -> None:
        super().__init__(specs)
        self._last_uid = max([0, *specs])

    def temporary(
        self,
        data_type: DataType,
        dims: tuple[int, ...],
        order: Sequence[int] = (),
        row_unit: int = 1,
    ) -> TensorSpec:
        self._last_uid = uid = self._last_uid + 1
        strides = tuple(layout.packed_like(dims, order or [0] * len(dims), row_unit))
        self[uid] = TensorSpec(uid, "temporary", data_type, dims, strides, FULL_ALIGNMENT, True)
        return self[uid]


@attrs.frozen
class OperationGraph:
    operations: tuple[Operation, ...]  # In running order.
    specs: Mapping[TensorAttributes, TensorSpec]  # The user's tensors.
    tensors: Mapping[int, TensorSpec]  # Those and the temporary ones, by uid.
    written: frozenset[TensorAttributes]
    unimplemented: Mapping[str, list[str]]  # By node, what it asks for that no backend has.

    @classmethod
    def of(cls, ordered_nodes: Sequence[topology.AnyNode]) -> "OperationGraph":
        declared = topology.tensors_of(ordered_nodes)
        topology.assign_uids(declared)
        specs = {tensor: spec_of(tensor) for tensor in declared}
        tensors = Tensors({spec.uid: spec for spec in specs.values()})
        operations: list[Operation] = []
        unimplemented = {}
        for node in ordered_nodes:
            missing = node._unimplemented_options()
            records = () if missing else node._lower(tensors.temporary)
            if missing := missing or list(_unimplemented_results(records)):
                unimplemented[node._name] = missing
            ports = [[specs[t] for t in node._ports(role).values()] for role in (Input, Output)]
            for record in records:
                inputs, outputs = (
                    tuple(t.uid for t in side) for side in tensors_of(record) or ports
                )
                operations.append(Operation(node._name, record, inputs, outputs))
        written = frozenset(topology.tensors_of(ordered_nodes, Output))
        return cls(tuple(operations), specs, tensors, written, unimplemented)

    def check_implemented(self) -> None:
        for node, missing in self.unimplemented.items():
            with naming_node(node):
                message = f"not implemented: {', '.join(missing)}"
                refuse(message, ErrorCode.GRAPH_NOT_SUPPORTED)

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


def _unimplemented_results(records: Sequence[Any]) -> Iterator[str]:
    for record in records:
        if isinstance(record, Elementwise) and record.output.data_type in _ONLY_QUANTIZED:
            yield f"writing {record.output.data_type.name} other than by block_scale_quantize"
