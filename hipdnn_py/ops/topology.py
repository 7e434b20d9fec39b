"""Checks of a graph as a whole, and the order of its nodes."""

import contextlib
import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import networkx as nx

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, refuse, require, require_good
from hipdnn_py.ops.base import Node, check_addressable
from hipdnn_py.ops.default_types import DefaultTypes
from hipdnn_py.tensor import TensorAttributes

AnyNode = Node[Any]

# The fields of a tensor that validation fills in, each with its value when it is unset.
_UNSET = {"dim": [], "stride": [], "data_type": DataType.NOT_SET}


def tensors_of(nodes: Sequence[AnyNode]) -> list[TensorAttributes]:
    """Each tensor once, in order of first use."""
    return list(dict.fromkeys(t for node in nodes for t in node.ports().values()))


def inputs_of(nodes: Sequence[AnyNode]) -> list[TensorAttributes]:
    return list(dict.fromkeys(t for node in nodes for t in node.inputs().values()))


def outputs_of(nodes: Sequence[AnyNode]) -> list[TensorAttributes]:
    return list(dict.fromkeys(t for node in nodes for t in node.outputs().values()))


def validate(nodes: Sequence[AnyNode], *, must_be_connected: bool) -> list[AnyNode]:
    """Check and complete the nodes and their tensors. Returns the nodes in running order."""
    for node in nodes:
        with node.naming():
            node.prepare()
    _check_unique_uids(tensors_of(nodes))
    producers = _producers(nodes)
    ordered = _in_running_order(nodes, producers, must_be_connected)
    with _marking_what_is_inferred(nodes):
        _complete(ordered, producers)
    return ordered


def forget_inferred(nodes: Sequence[AnyNode]) -> None:
    """Unset what validation filled in, so that the next one starts from what the user stated."""
    for node in _with_inner_nodes(nodes):
        node.attributes.compute_data_type = node.stated_compute_type
        for tensor in node.outputs().values():
            for field in filter(tensor._is_inferred, _UNSET):
                setattr(tensor, field, _UNSET[field])
        if node.graph_attributes.io_data_type is not DataType.NOT_SET:
            for tensor in node.inputs().values():
                if tensor._is_inferred("data_type") and not tensor._is_result:
                    tensor.data_type = DataType.NOT_SET


def _with_inner_nodes(nodes: Sequence[AnyNode]) -> list[AnyNode]:
    return [*nodes, *(inner for node in nodes for inner in node.inner_nodes())]


@contextlib.contextmanager
def _marking_what_is_inferred(nodes: Sequence[AnyNode]) -> Iterator[None]:
    nodes = _with_inner_nodes(nodes)
    results = set(outputs_of(nodes))
    unset = [
        (tensor, field)
        for tensor in tensors_of(nodes)
        for field, blank in _UNSET.items()
        if getattr(tensor, field) == blank
    ]
    try:
        yield
    finally:  # A validation that fails has filled in some of them too.
        for tensor, field in unset:
            tensor._mark_inferred(field)
            tensor._is_result = tensor in results


def _complete(ordered: Sequence[AnyNode], producers: dict[TensorAttributes, int]) -> None:
    for node in ordered:
        with node.naming():
            for port, tensor in node.inputs().items():
                tensor.set_name(tensor.name or f"{node.name}::{port.upper()}")
                if tensor not in producers:
                    _check_graph_input(tensor.fill_from_context(node.graph_attributes), node)
    types = DefaultTypes(ordered, [t for t in inputs_of(ordered) if t not in producers])
    for node in ordered:
        if not node.may_have_empty_tensors:
            _check_none_is_empty(node)
        types.narrow_operands(node)
        require_good(node.pre_validate_node())
        require_good(node.infer_properties_node())
        types.type_results(node)
        require_good(node.post_validate_node())


def infer(node: AnyNode) -> None:
    """Describe a node's results for good, once the nodes before it have described theirs.

    This is cuDNN's rule for types: every virtual result gets the intermediate type, or else FLOAT.
    """
    if node.graph_attributes.intermediate_data_type is DataType.NOT_SET:
        node.graph_attributes.intermediate_data_type = DataType.FLOAT
    with node.naming():
        node.prepare()
        for tensor in node.inputs().values():
            if not tensor.is_virtual:
                check_addressable(tensor.fill_from_context(node.graph_attributes))
    require_good(node.pre_validate_node())
    require_good(node.infer_properties_node())
    node.stated_compute_type = node.attributes.compute_data_type


def copied(
    nodes: Sequence[AnyNode], copies: dict[TensorAttributes, TensorAttributes] | None = None
) -> list[AnyNode]:
    """With tensors of their own. `copies` receives the copy of each."""
    copies = {} if copies is None else copies

    def copy_of(tensor: TensorAttributes) -> TensorAttributes:
        if tensor not in copies:
            copies[tensor] = twin = copy.copy(tensor)
            twin._default_strides = None
            twin.set_dim(tensor.dim).set_stride(tensor.stride)  # Lists of its own.
            twin.ragged_offset = tensor.ragged_offset and copy_of(tensor.ragged_offset)
        return copies[tensor]

    return [node.copied(copy_of) for node in nodes]


def assign_uids(tensors: Sequence[TensorAttributes]) -> None:
    """Give each tensor that lacks a uid the lowest free one.

    A uid that a graph gave is kept, unless another tensor here has it too. The new one is then past
    all those of the earlier graphs, so that a pack for one of them cannot mix up two buffers.
    """
    taken = {tensor.uid for tensor in tensors if not tensor._is_inferred("uid")}
    lacking = [tensor for tensor in tensors if tensor.uid is None]
    clashing = []
    for tensor in tensors:
        if tensor._is_inferred("uid"):
            if tensor.uid in taken:
                clashing.append(tensor)
            taken.add(tensor.uid)
    first_unused = max((tensor._highest_uid_beside + 1 for tensor in clashing), default=0)
    for group, first in ((lacking, 0), (clashing, first_unused)):
        free = (uid for uid in itertools.count(first) if uid not in taken)
        for tensor in group:
            tensor.set_uid(next(free))._mark_inferred("uid")
            taken.add(tensor.uid)
    highest = max((tensor.get_uid() for tensor in tensors), default=0)
    for tensor in tensors:
        tensor._highest_uid_beside = max(tensor._highest_uid_beside, highest)


def _check_unique_uids(tensors: Sequence[TensorAttributes]) -> None:
    owners: dict[int, TensorAttributes] = {}
    for tensor in tensors:
        if tensor.uid is not None and not tensor._is_inferred("uid"):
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
    nodes: Sequence[AnyNode], producers: dict[TensorAttributes, int], must_be_connected: bool
) -> list[AnyNode]:
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_nodes_from(range(len(nodes)))
    for index, node in enumerate(nodes):
        inputs = node.inputs().values()
        flow.add_edges_from((producers[t], index) for t in inputs if t in producers)
    if not nx.is_directed_acyclic_graph(flow):
        names = ", ".join(repr(nodes[edge[0]].name) for edge in nx.find_cycle(flow))
        refuse(f"the graph has a cycle through {names}")
    if must_be_connected:
        parts = nx.number_weakly_connected_components(flow)
        require(parts <= 1, f"strict_hipdnn refuses a disconnected graph; this has {parts} parts")
    return [nodes[index] for index in nx.lexicographical_topological_sort(flow)]


def _check_none_is_empty(node: AnyNode) -> None:
    for tensor in node.inputs().values():
        if 0 in tensor.dim:
            with node.naming():
                refuse(f"{tensor.label} has dims {tensor.dim}; each must be positive")


def _check_graph_input(tensor: TensorAttributes, reader: AnyNode) -> None:
    require(not tensor.is_virtual, f"{tensor.label} is virtual, but no node produces it")
    if reader.graph_attributes.strict_hipdnn and tensor.device is None:
        require(not tensor.has_rank_0, f"{tensor.label} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
    check_addressable(tensor, reader.may_have_empty_tensors)
