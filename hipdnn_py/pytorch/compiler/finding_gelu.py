"""GPT-2's GELU, which Transformers spells out in eight ops, as one.

Its gradient then needs only its input, and its arithmetic takes a third of the instructions.
"""

import math
import operator

import torch
from torch.fx import Graph, Node
from torch.nn import functional

from hipdnn_py.pytorch.compiler.dynamo_nodes import can_move, example_of

_X = object()  # In the formula, it stands for the input.
_CUBIC = operator.add, _X, (operator.mul, 0.044715, (torch.pow, _X, 3.0))
_GATE = operator.add, 1.0, (torch.tanh, (operator.mul, math.sqrt(2 / math.pi), _CUBIC))
_GELU = operator.mul, (operator.mul, 0.5, _X), _GATE


def rewrite(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=operator.mul):
        inputs, calls = set[Node](), list[Node]()
        example = example_of(node)
        if example is None or not _matches(node, _GELU, inputs, calls) or len(inputs) > 1:
            continue
        if can_move(min(calls), node):
            with graph.inserting_before(node):  # Under autocast, the power makes it float32.
                x = graph.call_method("to", (inputs.pop(), example.dtype))
            x.meta.update(node.meta)
            node.target, node.args, node.kwargs = functional.gelu, (x,), {"approximate": "tanh"}


def _matches(node: object, formula: object, inputs: set[Node], calls: list[Node]) -> bool:
    """It adds to `inputs` what stands in the place of `_X`, and to `calls` the other nodes."""
    if not isinstance(node, Node):
        return isinstance(node, float) and node == formula
    if formula is _X:
        inputs.add(node)
        return example_of(node) is not None
    if not isinstance(formula, tuple) or node.target is not formula[0] or node.kwargs:
        return False
    calls.append(node)
    pairs = zip(node.args, formula[1:], strict=False)
    return all(_matches(argument, part, inputs, calls) for argument, part in pairs)
