"""Cutting an aten graph into regions of our ops, and the ops between them that stay PyTorch's.

Views and arithmetic on sizes belong to no one. Each region that needs one computes it, and PyTorch
does so again for its own ops. So a region reads and writes whole tensors, and never copies a view.
"""

from collections.abc import Iterator, Mapping

import attrs
import torch
from torch.fx import Graph, Node

from hipdnn_py.errors import HipdnnError
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.nodes import example_of, is_getitem, is_view, source_of, tensors_of
from hipdnn_py.pytorch.compiler.symbols import symbols_in, value_at
from hipdnn_py.pytorch.compiler.torch_internals import Overload, is_mutating

# In a node's `meta`: only the backward graph uses it, which takes it in any layout.
ONLY_SAVED = "hipdnn_only_saved"
_MUTATIONS = aten.copy_.default, aten.index_copy_.default  # Each changes its first argument.

Objections = Mapping[str, str]  # By the name of each node that we cannot take, the reason.


@attrs.define(eq=False)
class Part:
    """The nodes of one region."""

    nodes: list[Node] = attrs.Factory(list)
    inputs: list[Node] = attrs.Factory(list)
    symbols: list[str] = attrs.Factory(list)
    # Each with whether it may have any layout, since only regions read it.
    outputs: dict[Node, bool] = attrs.Factory(dict)

    @property
    def mutations(self) -> list[Node]:
        return [node for node in self.nodes if node.target in _MUTATIONS]


class Partition:
    def __init__(self, graph: Graph, hints: Sizes, objections: Objections) -> None:
        self.order: list[Part | Node] = []  # What runs, with the nodes that PyTorch runs.
        self.objections: dict[Node, str] = {}
        self.numbers: set[Node] = set()  # Each is a formula of the graph's symbols.
        self._views: set[Node] = set()
        self._hints = hints
        self._parts: dict[Node, Part] = {}
        ours = {node for node in graph.nodes if self._sort(node, objections.get(node.name))}
        self._shown = self._needed_by_pytorch(graph, ours)
        self._cut(graph, ours)
        for part in self.order:
            if isinstance(part, Part):
                self._connect(part)

    def _sort(self, node: Node, objection: str | None) -> bool:
        """Returns whether a region will compute it."""
        if node.op != "call_function":
            return False
        if self._is_formula(node):
            self.numbers.add(node)
            return False
        if is_getitem(node):
            source = source_of(node)
            if source in self._views:
                self._views.add(node)
            return source.op == "call_function" and source not in {*self.objections} | self._views
        if objection:
            self.objections[node] = objection
        elif is_view(node):
            self._views.add(node)
        return not objection and not is_view(node)

    def _is_formula(self, node: Node) -> bool:
        if not isinstance(number := example_of(node), torch.SymInt):
            return False
        try:
            value_at(number, self._hints)
        except HipdnnError:
            return False
        return True

    def _owner(self, node: Node) -> Node:
        """The tensor of which it is a view, or else itself."""
        while node in self._views:
            node = source_of(node)
        return node

    def _tensor_inputs(self, node: Node) -> list[Node]:
        return [one for one in node.all_input_nodes if one not in self.numbers]

    def _needed_by_pytorch(self, graph: Graph, ours: set[Node]) -> set[Node]:
        """These must have the strides that PyTorch expects."""
        needed: set[Node] = set()
        for node in reversed(graph.nodes):
            is_pytorchs = node not in ours and node not in self.numbers
            if is_pytorchs and (node not in self._views or node in needed):
                inputs = self._tensor_inputs(node)
                if node.op == "output":
                    inputs = [
                        one for one in inputs if one in self._views or not one.meta.get(ONLY_SAVED)
                    ]
                needed.update(inputs)
        return needed

    def _cut(self, graph: Graph, ours: set[Node]) -> None:
        """Nodes keep their order, but one of PyTorch's goes before the open region if it can."""
        part, views_after, mutates = Part(), list[Node](), False
        for node in graph.nodes:
            if node in ours:
                if node not in self._parts:
                    members = [node, *filter(is_getitem, node.users)]
                    part.nodes += members
                    self._parts |= dict.fromkeys(members, part)
                    mutates |= node.target in _MUTATIONS
                continue
            if node in self.numbers or (node in self._views and node not in self._shown):
                continue
            owners = map(self._owner, self._tensor_inputs(node))
            follows = any(self._parts.get(owner) is part for owner in owners)
            if node in self._views:
                (views_after if follows else self.order).append(node)
                continue
            if part.nodes and (follows or mutates or _has_effects(node)):
                self.order += [part, *views_after]
                part, views_after, mutates = Part(), [], False
            self.order.append(node)

    def _connect(self, part: Part) -> None:
        inputs: dict[Node, None] = {}
        involved = list(part.nodes)
        for node in part.nodes:
            for given in node.all_input_nodes:
                involved.append(given)
                while given in self._views:
                    involved += given.all_input_nodes
                    given = source_of(given)
                if tensors_of(given) and self._parts.get(given) is not part:
                    inputs[given] = None
            if any(self._parts.get(reader) is not part for reader in self._readers(node)):
                part.outputs[node] = node not in self._shown
        part.inputs = list(inputs)
        part.symbols = sorted(
            {name for node in {*involved} for name in symbols_in(example_of(node))}
        )

    def _readers(self, node: Node) -> Iterator[Node]:
        for user in node.users:
            if user in self._views:
                yield from self._readers(user)
            elif user not in self.numbers:
                yield user

    def is_read_by_pytorch(self, node: Node) -> bool:
        return node in self._shown


def _has_effects(node: Node) -> bool:
    return node.op == "output" or (isinstance(node.target, Overload) and is_mutating(node.target))
