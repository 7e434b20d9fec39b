"""What the forward graph saves for the backward one. PyTorch's minimum cut decides that.

The cut takes any op that it does not know for one that cannot fuse, and saves what such an op
reads. So the joint graph is first put in the terms that the cut knows.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import Argument

from hipdnn_py.pytorch.compiler import torch_internals
from hipdnn_py.pytorch.compiler.aten.table import TABLE, aten
from hipdnn_py.pytorch.compiler.nodes import is_getitem, is_view, readers_of, source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED
from hipdnn_py.pytorch.compiler.symbols import are_same_dims

_MAX_POOLS = {  # Each with its gradient.
    aten.max_pool2d_with_indices.default: aten.max_pool2d_with_indices_backward.default,
    aten.max_pool3d_with_indices.default: aten.max_pool3d_with_indices_backward.default,
}


def forward_and_backward(
    joint: GraphModule, inputs: object, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    _use_known_views(joint.graph)
    _remove_idle_copies(joint.graph)
    _pass_only_dims_to_max_pools(joint.graph)
    forward, backward = torch_internals.min_cut_partition(
        joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
    )
    _save_in_narrow_types(forward, backward, num_fwd_outputs)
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


def _pass_only_dims_to_max_pools(graph: Graph) -> None:
    """A max pooling's gradient takes the image, of which it needs only the dims."""
    for target in _MAX_POOLS.values():
        for gradient in graph.find_nodes(op="call_function", target=target):
            image = gradient.args[1]
            assert isinstance(image, Node)
            example = tensor_of(image)
            if all(isinstance(size, int) for size in example.shape):
                with graph.inserting_before(gradient):
                    options: dict[str, Argument] = {
                        "dtype": example.dtype,
                        "device": example.device,
                    }
                    zeros = graph.call_function(aten.full.default, ([*example.shape], 0), options)
                zeros.meta = {**gradient.meta, "val": example.new_zeros(example.shape)}
                gradient.update_arg(1, zeros)


def _save_in_narrow_types(forward: GraphModule, backward: GraphModule, first_saved: int) -> None:
    """The cut saves whatever a whole op, such as a norm's gradient, reads, in that op's type."""
    output = forward.graph.output_node()
    assert isinstance(output.args[0], Sequence)
    results = list(output.args[0])
    placeholders = {node.name: node for node in backward.graph.find_nodes(op="placeholder")}
    for position, wide in enumerate(results):
        if position < first_saved or not isinstance(wide, Node) or results.count(wide) > 1:
            continue
        given = placeholders.get(wide.name)
        if given and given.users and (dtype := _narrow_type(wide)):
            with forward.graph.inserting_after(wide):
                results[position] = narrow = _cast(wide, dtype)
            with backward.graph.inserting_before(min(given.users)):
                widened = _cast(given, tensor_of(wide).dtype)
            given.replace_all_uses_with(widened, lambda user, cast=widened: user is not cast)
            given.name = given.target = narrow.name
            given.meta = {"val": tensor_of(narrow)}
    output.args = (tuple(results),)
    forward.recompile()
    backward.recompile()


def _narrow_type(node: Node) -> torch.dtype | None:
    """One that holds every element of the node's tensor exactly."""
    if node.target is aten._to_copy.default and tensor_of(node).dtype is torch.float32:
        source_type = tensor_of(source_of(node)).dtype
        return source_type if source_type in (torch.float16, torch.bfloat16) else None
    if is_getitem(node) and node.args[1] == 1 and source_of(node).target in _MAX_POOLS:
        pixels = tensor_of(source_of(source_of(node))).numel()
        return torch.int32 if statically_known_true(pixels < 2**31) else None
    return None


def _cast(node: Node, dtype: torch.dtype) -> Node:
    name = f"{node.name}_as_{str(dtype).removeprefix('torch.')}"
    cast = node.graph.create_node(
        "call_function", aten._to_copy.default, (node,), {"dtype": dtype}, name
    )
    cast.meta["val"] = tensor_of(node).to(dtype)
    return cast


def _is_returned(node: Node) -> bool:
    return any(reader.op == "output" for reader in readers_of(node))


def _may_be_ours(node: Node) -> bool:
    maker = source_of(node) if is_getitem(node) else node
    return maker.target in TABLE and not is_view(maker)
