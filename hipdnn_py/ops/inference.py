"""Inference works on copies, so it always starts from what the user stated."""

import copy
from collections.abc import Sequence

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import HipdnnError, require_good
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.tensor import TensorAttributes

# The fields of a tensor that inference fills in, each with its value when it is unset.
_UNSET = {"dim": [], "stride": [], "data_type": DataType.NOT_SET}


def infer(node: AnyNode) -> None:
    """Describes a node's results, once the nodes before it have described theirs."""
    require_good(node.pre_validate_node())
    require_good(node.infer_properties_node())


class Copies(dict[TensorAttributes, TensorAttributes]):
    """The copy of each of the user's tensors, made when it is first asked for."""

    def __init__(self) -> None:
        self._results: set[TensorAttributes] = set()

    def __missing__(self, tensor: TensorAttributes) -> TensorAttributes:
        self[tensor] = twin = copy.copy(tensor)
        twin.default_strides = None
        twin.dim, twin.stride = tensor.dim, tensor.stride  # The converters make new lists.
        if tensor.ragged_offset is not None:
            twin.ragged_offset = self[tensor.ragged_offset]
        return twin

    def of_nodes(self, nodes: Sequence[AnyNode], settings: GraphAttributes) -> list[AnyNode]:
        """Copies of the nodes, on tensors that lack what an earlier validation filled in."""
        copies = [node.copied(self.__getitem__) for node in nodes]
        for node, twin in zip(nodes, copies, strict=True):
            defaults = twin.graph_attributes.fill_missing_properties(settings)
            for part in (node, *node.inner_nodes()):
                for tensor in part.outputs().values():
                    self._results.add(tensor)
                    for field in filter(tensor.is_inferred, _UNSET):
                        setattr(self[tensor], field, _UNSET[field])
            # The result of another graph keeps the type that it has there.
            if defaults.io_data_type is not DataType.NOT_SET:
                for tensor in node.inputs().values():
                    if tensor.is_inferred("data_type") and not tensor.is_result:
                        self[tensor].data_type = DataType.NOT_SET
        return copies

    def publish(self) -> None:
        """Shows in the user's tensors what validation has filled in."""
        for tensor, twin in self.items():
            for field, unset in _UNSET.items():
                value, found = getattr(tensor, field), getattr(twin, field)
                is_ours = tensor.is_inferred(field) and (tensor in self._results or value != found)
                if value == unset or is_ours:
                    tensor.set_inferred(field, found)
                    tensor.is_result = tensor in self._results
            if not tensor.name:
                tensor.name = twin.name


class Shapes:
    """The dims of results before validation. Each node is inferred once, unless dims are edited."""

    _nodes_done: int

    def __init__(self) -> None:
        self._start_over()

    def dims_of(
        self, tensor: TensorAttributes, nodes: Sequence[AnyNode], settings: GraphAttributes
    ) -> list[int]:
        """Empty if only a whole validation can tell."""
        if [original.dim for original in self._copies] != self._dims_when_copied:
            self._start_over()
        known = len(self._copies)
        try:
            for node in self._copies.of_nodes(nodes[self._nodes_done :], settings):
                if all(operand.dim for operand in node.inputs().values()):
                    infer(node)
            self._nodes_done = len(nodes)
            self._dims_when_copied += [list(new.dim) for new in list(self._copies)[known:]]
        except HipdnnError:
            self._start_over()
        return self._copies[tensor].dim if tensor in self._copies else []

    def _start_over(self) -> None:
        self._copies = Copies()
        self._nodes_done = 0
        self._dims_when_copied: list[list[int]] = []
