"""What the forward graph saves for the backward one. PyTorch's minimum cut decides that.

The cut takes any op that it does not know for one that cannot fuse, and saves what such an op
reads. So the joint graph is first put in the terms that the cut knows.
"""

from collections.abc import Sequence
from typing import Any

from torch.fx import Graph, GraphModule, Node

from hipdnn_py.pytorch.compiler import torch_internals
from hipdnn_py.pytorch.compiler.aten.table import TABLE, aten
from hipdnn_py.pytorch.compiler.nodes import is_getitem, is_view, readers_of, source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED
from hipdnn_py.pytorch.compiler.symbols import are_same_dims


def forward_and_backward(
    joint: GraphModule, inputs: object, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    _use_known_views(joint.graph)
    _remove_idle_copies(joint.graph)
    forward, backward = torch_internals.min_cut_partition(
        joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
    )
    results = forward.graph.output_node().args[0]
    assert isinstance(results, Sequence)
    saved = {*results[num_fwd_outputs:]} - {*results[:num_fwd_outputs]}
    names = {node.name for node in saved if isinstance(node, Node) and _may_be_ours(node)}
    for node in (*forward.graph.nodes, *backward.graph.find_nodes(op="placeholder")):
        if node.name in names:
            node.meta = {**node.meta, ONLY_SAVED: True}  # The two graphs share their dicts.
    return forward, backward


def _use_known_views(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.detach.default):
        node.target = aten.alias.default
    for node in graph.find_nodes(op="call_function", target=aten._unsafe_view.default):
        if not _is_returned(node):
            node.target = aten.view.default


def _remove_idle_copies(graph: Graph) -> None:
    """Such as a dropout of probability 0 leaves. Both sides of one would be saved."""
    for copy in graph.find_nodes(op="call_function", target=aten.clone.default):
        owner = source = source_of(copy)
        while is_view(owner):
            owner = source_of(owner)
        is_private = _may_be_ours(owner) and not (_is_returned(owner) or _is_returned(copy))
        if is_private and are_same_dims(tensor_of(copy).stride(), tensor_of(source).stride()):
            copy.replace_all_uses_with(source)
            graph.erase_node(copy)


def _is_returned(node: Node) -> bool:
    return any(reader.op == "output" for reader in readers_of(node))


def _may_be_ours(node: Node) -> bool:
    maker = source_of(node) if is_getitem(node) else node
    return maker.target in TABLE and not is_view(maker)
