"""The dims of results before the graph is validated, without changing the user's tensors."""

import copy
from collections.abc import Sequence

from hipdnn_py.errors import HipdnnError, require_good
from hipdnn_py.ops import topology
from hipdnn_py.ops.topology import AnyNode
from hipdnn_py.tensor import TensorAttributes


class Preview:
    """It infers each node once, on copies, unless the dims of a tensor are edited afterwards."""

    def __init__(self) -> None:
        self._start_over()

    def dims_of(self, tensor: TensorAttributes, nodes: Sequence[AnyNode]) -> list[int]:
        """Empty if only a whole validation can tell."""
        if [original.dim for original in self._copies] != self._dims_when_copied:
            self._start_over()
        try:
            while self._nodes_done < len(nodes):
                self._infer(nodes[self._nodes_done].copied(self._copy_of))
                self._nodes_done += 1
        except HipdnnError:
            self._start_over()
        return self._copies[tensor].dim if tensor in self._copies else []

    def _start_over(self) -> None:
        self._copies: dict[TensorAttributes, TensorAttributes] = {}
        self._dims_when_copied: list[list[int]] = []
        self._nodes_done = 0

    def _copy_of(self, tensor: TensorAttributes) -> TensorAttributes:
        if tensor not in self._copies:
            self._copies[tensor] = twin = copy.copy(tensor)
            self._dims_when_copied.append(list(tensor.dim))
            twin.ragged_offset = tensor.ragged_offset and self._copy_of(tensor.ragged_offset)
        return self._copies[tensor]

    @staticmethod
    def _infer(node: AnyNode) -> None:
        topology.forget_inferred([node])
        if all(tensor.dim for tensor in node.inputs().values()):
            require_good(node.pre_validate_node())
            node._infer()
