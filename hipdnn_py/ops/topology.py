"""Checks of a graph as a whole, and the order of its nodes."""

import itertools
from collections.abc import Sequence

import networkx as nx

from hipdnn_py.errors import ErrorCode, refuse, require, require_good
from hipdnn_py.ops.base import AnyNode, check_addressable
from hipdnn_py.ops.default_types import DefaultTypes
from hipdnn_py.ops.inference import infer
from hipdnn_py.tensor import TensorAttributes


def tensors_of(nodes: Sequence[AnyNode]) -> list[TensorAttributes]:
    """Each tensor once, in order of first use."""
    return list(dict.fromkeys(t for node in nodes for t in node.ports().values()))


def inputs_of(nodes: Sequence[AnyNode]) -> list[TensorAttributes]:
    return list(dict.fromkeys(t for node in nodes for t in node.inputs().values()))


def outputs_of(nodes: Sequence[AnyNode]) -> list[TensorAttributes]:
    return list(dict.fromkeys(t for node in nodes for t in node.outputs().values()))


def validate(nodes: Sequence[AnyNode], is_strict: bool) -> list[AnyNode]:
    """Checks and completes the nodes and their tensors. Returns the nodes in running order."""
    for node in nodes:
        with node.naming():
            node.prepare()
    _check_unique_uids(tensors_of(nodes))
    producers = _producers(nodes)
    ordered = _in_running_order(nodes, producers, is_strict)
    _complete(ordered, producers)
    return ordered


def _complete(ordered: Sequence[AnyNode], producers: dict[TensorAttributes, int]) -> None:
    for node in ordered:
        with node.naming():
            for port, tensor in node.inputs().items():
                tensor.name = tensor.name or f"{node.name}::{port.upper()}"
                if tensor not in producers:
                    _check_graph_input(tensor.fill_from_context(node.graph_attributes), node)
    types = DefaultTypes(ordered, [t for t in inputs_of(ordered) if t not in producers])
    for node in ordered:
        types.narrow_operands(node)
        infer(node)
        types.type_results(node)
        require_good(node.post_validate_node())


def assign_uids(tensors: Sequence[TensorAttributes]) -> None:
    """Give each tensor that lacks a uid the lowest free one.

    A uid that a graph gave is kept, unless another tensor here has it too. The new one is then past
    all those of the earlier graphs, so that a pack for one of them cannot mix up two buffers.
    """
    taken = {tensor.uid for tensor in tensors if not tensor.is_inferred("uid")}
    lacking = [tensor for tensor in tensors if tensor.uid is None]
    clashing = []
    for tensor in tensors:
        if tensor.is_inferred("uid"):
            if tensor.uid in taken:
                clashing.append(tensor)
            taken.add(tensor.uid)
    first_unused = max((tensor.highest_uid_beside + 1 for tensor in clashing), default=0)
    for group, first in ((lacking, 0), (clashing, first_unused)):
        free = (uid for uid in itertools.count(first) if uid not in taken)
        for tensor in group:
            tensor.set_inferred("uid", next(free))
            taken.add(tensor.uid)
    highest = max((tensor.get_uid() for tensor in tensors), default=0)
    for tensor in tensors:
        tensor.highest_uid_beside = max(tensor.highest_uid_beside, highest)


def _check_unique_uids(tensors: Sequence[TensorAttributes]) -> None:
    owners: dict[int, TensorAttributes] = {}
    for tensor in tensors:
        if tensor.uid is not None and not tensor.is_inferred("uid"):
            owner = owners.setdefault(tensor.uid, tensor)
            require(
                owner is tensor,
                f"duplicate uid {tensor.uid}: both {owner.label} and {tensor.label} have it",
            )


def _producers(nodes: Sequence[AnyNode]) -> dict[TensorAttributes, int]:
    producers: dict[TensorAttributes, int] = {}
    for index, node in enumerate(nodes):
        for tensor in node.outputs().values():
            first = nodes[producers.get(tensor, index)]
            require(
                tensor not in producers,
                f"{tensor.label} is written twice, by nodes {first.name!r} and {node.name!r}",
            )
            producers[tensor] = index
    return producers


def _in_running_order(
    nodes: Sequence[AnyNode], producers: dict[TensorAttributes, int], is_strict: bool
) -> list[AnyNode]:
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_nodes_from(range(len(nodes)))
    for index, node in enumerate(nodes):
        inputs = node.inputs().values()
        flow.add_edges_from((producers[t], index) for t in inputs if t in producers)
    if not nx.is_directed_acyclic_graph(flow):
        names = ", ".join(repr(nodes[edge[0]].name) for edge in nx.find_cycle(flow))
        refuse(f"the graph has a cycle through {names}")
    if is_strict:
        parts = nx.number_weakly_connected_components(flow)
        require(parts <= 1, f"strict_hipdnn refuses a disconnected graph; this has {parts} parts")
    return [nodes[index] for index in nx.lexicographical_topological_sort(flow)]


def _check_graph_input(tensor: TensorAttributes, reader: AnyNode) -> None:
    require(not tensor.is_virtual, f"{tensor.label} is virtual, but no node produces it")
    is_strict = reader.graph_attributes.strict_hipdnn
    if is_strict and tensor.device is None:
        require(not tensor.has_rank_0, f"{tensor.label} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
    check_addressable(tensor, may_be_empty=not is_strict)
