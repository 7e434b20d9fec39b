"""A graph's declarations at one moment, which later edits of its tensors cannot reach."""

from collections.abc import Sequence

import attrs

from hipdnn_py.ops import topology
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.topology import AnyNode
from hipdnn_py.tensor import TensorAttributes


class Snapshot:
    """Of validated nodes. Whoever wants to change its nodes or tensors copies them first."""

    def __init__(
        self, settings: GraphAttributes, nodes: Sequence[AnyNode], ordered: Sequence[AnyNode]
    ) -> None:
        self.settings = GraphAttributes().fill_missing_properties(settings)
        # The snapshot's own tensor for each of the user's.
        self.copies: dict[TensorAttributes, TensorAttributes] = {}
        self.nodes = topology.copied(nodes, self.copies)  # In the order that they were added.
        copy_of = dict(zip(nodes, self.nodes, strict=True))
        self.running_order = [copy_of[node] for node in ordered]
        self._declared = {tensor: tensor._declared() for tensor in self.copies}

    def is_outdated(self, settings: GraphAttributes) -> bool:
        if attrs.astuple(self.settings) != attrs.astuple(settings):
            return True
        return any(tensor._declared() != before for tensor, before in self._declared.items())
