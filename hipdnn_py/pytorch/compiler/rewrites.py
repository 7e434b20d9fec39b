"""Changes to an aten graph before it is cut into regions."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node

from hipdnn_py.pytorch.attending import SEED_LIMIT
from hipdnn_py.pytorch.compiler.aten.rope import rope
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.nodes import (
    readers_of,
    shares_memory,
    source_of,
    tensor_of,
    tensors_of,
)
from hipdnn_py.pytorch.compiler.symbols import are_same_dims
from hipdnn_py.pytorch.compiler.torch_internals import checkpoint_rng_ops


def apply(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.add.Tensor):
        _find_rope(graph, node)
    _join_seeds(graph)
    _describe_redrawn_seeds(graph)
    graph.eliminate_dead_code()
    for node in graph.find_nodes(op="call_function", target=aten.copy_.default):
        _update_in_place(graph, node)


def _operands(node: object, op: object) -> tuple[Any, ...]:
    """Empty unless the node is a plain call of that op."""
    return node.args if isinstance(node, Node) and node.target is op and not node.kwargs else ()


def _find_rope(graph: Graph, total: Node) -> None:
    """`x * cos + cat(-second half, first half) * sin`, as Transformers spells it."""
    match [_operands(term, aten.mul.Tensor) for term in _operands(total, aten.add.Tensor)]:
        case [(Node() as x, Node() as cos), (turned, Node() as sin)]:
            if _is_turned(turned, x) and all(_is_table(one, x, total) for one in (cos, sin)):
                total.target, total.args = rope, (x, cos, sin)


def _is_table(table: Node, x: Node, total: Node) -> bool:
    examples = [node.meta.get("val") for node in (table, x, total)]
    if not all(isinstance(one, torch.Tensor) and one.is_floating_point() for one in examples):
        return False
    return are_same_dims(tensor_of(x).shape, tensor_of(total).shape)


def _is_turned(turned: Node, x: Node) -> bool:
    match _operands(turned, aten.cat.default):
        case ([negated, first], axis) if second := _operands(negated, aten.neg.default):
            rank, size = tensor_of(x).dim(), tensor_of(x).shape[-1]
            spans = [_span_of(half, x) for half in (first, second[0])]
            is_even = isinstance(size, int) and size % 2 == 0 and axis % rank == rank - 1
            return is_even and spans == [range(size // 2), range(size // 2, size)]
    return False


def _span_of(part: Node, x: Node) -> range | None:
    """The indices that it keeps of the last axis of `x`."""
    rank, size = tensor_of(x).dim(), tensor_of(x).shape[-1]
    match _operands(part, aten.slice.Tensor):
        case (source, int(axis), int(start), int(end)) if source is x and isinstance(size, int):
            return range(size)[start:end] if axis % rank == rank - 1 else None
    return None


def _join_seeds(graph: Graph) -> None:
    """One launch then draws the seeds of all dropouts."""
    draws = graph.find_nodes(op="call_function", target=aten.randint.default)
    draws = [
        one for one in draws if one.args == (SEED_LIMIT, [1]) and one.kwargs == draws[0].kwargs
    ]
    if len(draws) < 2:
        return
    with graph.inserting_before(draws[0]):
        seeds = graph.call_function(
            aten.randint.default, (SEED_LIMIT, [len(draws)]), draws[0].kwargs
        )
    seeds.meta["val"] = tensor_of(draws[0]).new_empty(len(draws))
    for position, draw in enumerate(draws):
        draw.target, draw.kwargs = aten.slice.Tensor, {}
        draw.args = seeds, 0, position, position + 1


def _describe_redrawn_seeds(graph: Graph) -> None:
    """PyTorch gives these no example, so no region would take the ops that read them."""
    for draw in (node for node in graph.nodes if node.target in checkpoint_rng_ops):
        examples = [one for user in draw.users for one in tensors_of(user)]
        if draw.args[-3:] == (aten.randint.default, SEED_LIMIT, [1]) and examples:
            draw.meta["val"] = examples[0].new_empty(1, dtype=torch.int64)


def _write_slice(x: torch.Tensor, part: torch.Tensor, *where: int) -> torch.Tensor:
    aten.slice.Tensor(x, *where).copy_(part)
    return x


def _write_selection(x: torch.Tensor, part: torch.Tensor, *where: int) -> torch.Tensor:
    aten.select.int(x, *where).copy_(part)
    return x


# Each changes a few elements of a copy of a whole tensor, such as a cache of keys.
_IN_PLACE: dict[object, Callable[..., torch.Tensor]] = {
    aten.index_put.default: aten.index_put_.default,
    aten.index_copy.default: aten.index_copy_.default,
    aten.scatter.src: aten.scatter_.src,
    aten.slice_scatter.default: _write_slice,
    aten.select_scatter.default: _write_selection,
}
IN_PLACE_OPS = {*_IN_PLACE.values()}


def _update_in_place(graph: Graph, write_back: Node) -> None:
    """Spares that copy and the one back, if nothing needs the old elements."""
    old, new = source_of(write_back), write_back.args[1]
    if not isinstance(new, Node) or new.target not in _IN_PLACE or new.args[0] is not old:
        return
    needs_old = any(reader > new and reader is not write_back for reader in readers_of(old))
    is_returned = any(reader.op == "output" for reader in readers_of(new))
    others = [*graph.find_nodes(op="placeholder"), *new.all_input_nodes]
    has_alias = any(shares_memory(old, other) for other in others if other is not old)
    if not (needs_old or is_returned or has_alias or write_back.users):
        new.target, new.meta["val"] = _IN_PLACE[new.target], tensor_of(old)
        graph.erase_node(write_back)
