"""Reading Dynamo's graph, whose nodes call PyTorch's functions and methods as the model does."""

import operator
from collections.abc import Collection
from typing import Any

import torch
from torch.fx import Node

from hipdnn_py.pytorch.compiler.torch_internals import may_change_a_tensor

# A view of a tensor that was changed earlier, such as a cache, looks like a change itself.
_VIEWS = (operator.getitem, "expand", "reshape", "view", "transpose")


def example_of(node: object) -> torch.Tensor | None:
    example = node.meta.get("example_value") if isinstance(node, Node) else None
    return example if isinstance(example, torch.Tensor) else None


def arguments_of(node: object, targets: Collection[object], *names: str) -> dict[str, Any] | None:
    """By name, if it calls one of these functions or methods, and has no other arguments."""
    if not isinstance(node, Node) or node.op not in ("call_function", "call_method"):
        return None
    if node.target not in targets:
        return None
    arguments = dict(zip(names, node.args, strict=False)) | node.kwargs
    return arguments if len(node.args) <= len(names) and arguments.keys() <= {*names} else None


def can_move(early: Node, late: Node, own: Collection[Node] = ()) -> bool:
    """Whether what the first reads is the same at the second. `own` has nodes that will go."""
    node = early.next
    while node is not late:
        is_harmless = node in own or node.target in _VIEWS or not node.op.startswith("call_")
        if not is_harmless and may_change_a_tensor(node):
            return False
        node = node.next
    return True
