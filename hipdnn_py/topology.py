"""Checks of a graph as a whole, and the order of its nodes."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any

import attrs
import networkx as nx

from hipdnn_py.default_types import DefaultTypes
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import naming_node, refuse, require, require_good
from hipdnn_py.nodes.base import Input, Node, Output, check_addressable
from hipdnn_py.tensor import TensorAttributes

AnyNode = Node[Any]


def tensors_of(nodes: Sequence[AnyNode], *roles: Any) -> list[TensorAttributes]:
    """Each tensor once, in order of first use."""
    return list(dict.fromkeys(t for node in nodes for t in node._ports(*roles).values()))


def validate(nodes: Sequence[AnyNode], *, must_be_connected: bool) -> list[AnyNode]:
    """Check and complete the nodes and their tensors. Returns the nodes in running order."""
    for node in nodes:
        with naming_node(node._name):
            node._prepare()
    _check_unique_uids(tensors_of(nodes))
    producers = _producers(nodes)
    ordered = _in_running_order(nodes, producers, must_be_connected)
    for node in ordered:
        with naming_node(node._name):
            for port, tensor in node._ports(Input).items():
                tensor.set_name(tensor.name or f"{node._name}::{port.upper()}")
                if tensor not in producers:
                    _check_graph_input(tensor.fill_from_context(node.graph_attributes))
    types = DefaultTypes(ordered, [t for t in tensors_of(nodes, Input) if t not in producers])
    for node in ordered:
        types.narrow_operands(node)
        require_good(node.pre_validate_node())
        require_good(node.infer_properties_node())
        types.type_results(node)
        require_good(node.post_validate_node())
    return ordered


def infer(node: AnyNode) -> None:
    """Describe a node's results for good, once the nodes before it have described theirs.

    This is cuDNN's rule for types: every virtual result gets the intermediate type, or else FLOAT.
    """
    if node.graph_attributes.intermediate_data_type is DataType.NOT_SET:
        node.graph_attributes.intermediate_data_type = DataType.FLOAT
    with naming_node(node._name):
        node._prepare()
        for tensor in node._ports(Input).values():
            if not tensor.is_virtual:
                check_addressable(tensor.fill_from_context(node.graph_attributes))
    require_good(node.pre_validate_node())
    require_good(node.infer_properties_node())
    node._stated_compute_type = node.attributes.compute_data_type


def copied(nodes: Sequence[AnyNode]) -> list[AnyNode]:
    """With tensors of their own. Callbacks are traced first, since they know only the originals."""
    callbacks: dict[int, Any] = {}
    for node in nodes:
        with naming_node(node._name):
            node._prepare()
        options = attrs.astuple(node.attributes, recurse=False)
        callbacks |= {id(option): option for option in options if callable(option)}
    return copy.deepcopy([*nodes], callbacks)


def assign_uids(tensors: Sequence[TensorAttributes]) -> None:
    """Give each tensor that lacks a uid the lowest free one."""
    taken = {tensor.uid for tensor in tensors}
    free = (uid for uid in itertools.count() if uid not in taken)
    for tensor in tensors:
        if not tensor.has_uid():
            tensor.set_uid(next(free))


def _check_unique_uids(tensors: Sequence[TensorAttributes]) -> None:
    owners: dict[int, TensorAttributes] = {}
    for tensor in tensors:
        if tensor.uid is not None:
            owner = owners.setdefault(tensor.uid, tensor)
            require(
                owner is tensor,
                f"duplicate uid {tensor.uid}: both {owner._label} and {tensor._label} have it",
            )


def _producers(nodes: Sequence[AnyNode]) -> dict[TensorAttributes, int]:
    producers: dict[TensorAttributes, int] = {}
    for index, node in enumerate(nodes):
        for tensor in node._ports(Output).values():
            first = nodes[producers.get(tensor, index)]
            require(
                tensor not in producers,
                f"{tensor._label} is written twice, by nodes {first._name!r} and {node._name!r}",
            )
            producers[tensor] = index
    return producers


def _in_running_order(
    nodes: Sequence[AnyNode], producers: dict[TensorAttributes, int], must_be_connected: bool
) -> list[AnyNode]:
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_nodes_from(range(len(nodes)))
    for index, node in enumerate(nodes):
        inputs = node._ports(Input).values()
        flow.add_edges_from((producers[t], index) for t in inputs if t in producers)
    if not nx.is_directed_acyclic_graph(flow):
        names = ", ".join(repr(nodes[edge[0]]._name) for edge in nx.find_cycle(flow))
        refuse(f"the graph has a cycle through {names}")
    if must_be_connected:
        parts = nx.number_weakly_connected_components(flow)
        require(parts <= 1, f"strict_hipdnn refuses a disconnected graph; this has {parts} parts")
    return [nodes[index] for index in nx.lexicographical_topological_sort(flow)]


def _check_graph_input(tensor: TensorAttributes) -> None:
    require(not tensor.is_virtual, f"{tensor._label} is virtual, but no node produces it")
    check_addressable(tensor)
