"""Reading the nodes of an aten graph, each of which carries the tracer's example of its result."""

import operator
from collections.abc import Iterator

import torch
from torch.fx import Node

from hipdnn_py.pytorch.compiler.aten.table import TABLE
from hipdnn_py.pytorch.compiler.torch_internals import Overload, leaves


def example_of(node: Node) -> object:
    """A tensor with no data, a number, or a sequence of those."""
    return node.meta.get("val")


def tensor_of(node: Node) -> torch.Tensor:
    example = example_of(node)
    assert isinstance(example, torch.Tensor)
    return example


def tensors_of(node: Node) -> list[torch.Tensor]:
    return [one for one in leaves(example_of(node)) if isinstance(one, torch.Tensor)]


def source_of(node: Node) -> Node:
    """Its first argument."""
    source = node.args[0]
    assert isinstance(source, Node)
    return source


def is_getitem(node: Node) -> bool:
    """Whether it picks one of the results of another node."""
    return node.target is operator.getitem and isinstance(node.args[0], Node)


def is_view(node: Node) -> bool:
    """Whether it is one of PyTorch's views, be it in our table or not."""
    if is_getitem(node):
        return is_view(source_of(node))
    if node.target in TABLE:
        return TABLE[node.target].is_view
    return isinstance(node.target, Overload) and node.target.is_view


def readers_of(node: Node) -> Iterator[Node]:
    """The nodes that use it, or any view of it."""
    for user in node.users:
        if is_view(user) and user.args[0] is node:
            yield from readers_of(user)
        else:
            yield user


def shares_memory(first: Node, second: Node) -> bool:
    storages = [[one.untyped_storage() for one in tensors_of(node)] for node in (first, second)]
    return any(one is other for one in storages[0] for other in storages[1])
