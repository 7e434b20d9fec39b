"""Attention's linear layers for Q, K and V as one, where they read the same input.

This precedes autograd, so each of the two gradients is one product too. Layers with RoPE or a norm
after them stay apart, since those ops run in the epilogue of a product of their own.
"""

import math
import operator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

from hipdnn_py.pytorch.compiler.dynamo_nodes import arguments_of, can_move, example_of
from hipdnn_py.pytorch.compiler.finding_attention import is_attention
from hipdnn_py.pytorch.compiler.torch_internals import is_traced_plainly

_LINEAR = [functional.linear], "input", "weight", "bias"
_TO_HEADS = ("view", "reshape", "transpose", "permute", "unflatten", "contiguous")
# The weights are copied side by side at every step. That pays only if each serves so many rows.
_FEWEST_ROWS = 2048

_Calls = dict[Node, dict[str, Any]]


def rewrite(graph: Graph) -> None:
    by_use: dict[object, _Calls] = {}
    for node in graph.nodes:
        if (call := arguments_of(node, *_LINEAR)) and (attention := _only_reader(node)):
            by_use.setdefault((call["input"], attention), {})[node] = call
    for calls in by_use.values():
        if len(calls) > 1 and _can_join(calls):
            _join(graph, calls)


def _only_reader(node: Node) -> Node | None:
    """The attention that alone reads it, through views."""
    while len(node.users) == 1:
        [node] = node.users
        if node.op != "call_method" or node.target not in _TO_HEADS:
            return node if is_attention(node) else None
    return None


def _can_join(calls: _Calls) -> bool:
    first, *_, last = calls
    forms = {
        (*map(_form, (call["weight"], call.get("bias"), node)),) for node, call in calls.items()
    }
    x, weight = example_of(calls[first]["input"]), example_of(calls[first]["weight"])
    if x is None or weight is None or weight.dim() != 2 or len(forms) > 1:
        return False
    given = [one for call in calls.values() for one in call.values() if isinstance(one, Node)]
    return (
        not statically_known_true(math.prod(x.shape[:-1]) < _FEWEST_ROWS)
        and all(_is_one_per_column(call) for call in calls.values())
        and all(one < first for one in given)
        and is_traced_plainly(*map(example_of, given))
        and can_move(first, last, calls)
    )


def _form(node: object) -> object:
    example = example_of(node)
    return None if example is None else (example.dtype, example.dim(), example.requires_grad)


def _is_one_per_column(call: dict[str, Any]) -> bool:
    """Whether the weight has a fixed count of columns, and a bias does not broadcast."""
    weight, bias = example_of(call["weight"]), example_of(call.get("bias"))
    assert weight is not None
    return isinstance(weight.shape[0], int) and (bias is None or bias.shape == weight.shape[:1])


def _join(graph: Graph, calls: _Calls) -> None:
    first, given = next(iter(calls)), list(calls.values())
    weights, biases = ([call.get(port) for call in given] for port in ("weight", "bias"))
    with graph.inserting_before(first):
        arguments = given[0]["input"], weights, biases if biases[0] else None
        parts = graph.call_function(joined_linear, arguments)
    for position, node in enumerate(calls):
        node.target, node.args, node.kwargs = operator.getitem, (parts, position), {}
        _allow_any_strides(node)


def _allow_any_strides(node: Node) -> None:
    """A part has gaps between its rows, so some `view` of it might need a copy."""
    while not is_attention(node):
        [node] = node.users
        if node.target == "view" and not any(isinstance(one, torch.dtype) for one in node.args):
            node.target = "reshape"


def joined_linear(
    x: torch.Tensor, weights: list[torch.Tensor], biases: list[torch.Tensor] | None
) -> tuple[torch.Tensor, ...]:
    whole = functional.linear(x, torch.cat(weights), torch.cat(biases) if biases else None)
    return torch.split_with_sizes(whole, [len(weight) for weight in weights], -1)
