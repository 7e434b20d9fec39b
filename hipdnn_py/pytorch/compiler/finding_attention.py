"""Changes to attention in Dynamo's graph, before its gradients are derived."""

import functools
import math
import operator

import attrs
import torch
from torch.fx import Graph, Node
from torch.nn import functional

from hipdnn_py.common.torch_internals import hint_of
from hipdnn_py.pytorch.attention import scaled_dot_product_attention
from hipdnn_py.pytorch.compiler.dynamo_nodes import (
    arguments_of,
    can_move,
    example_of,
)
from hipdnn_py.pytorch.compiler.settings import Settings
from hipdnn_py.pytorch.compiler.symbols import are_same_dims
from hipdnn_py.pytorch.compiler.torch_internals import (
    has_hint,
    is_traced_plainly,
    pytorchs_attention,
)
from hipdnn_py.pytorch.compiler.whole_ops import can_attend
from hipdnn_py.pytorch.recording import Recorded, Recorder

_ATTENTION = (
    [pytorchs_attention],
    *("query", "key", "value", "attn_mask", "dropout_p", "is_causal", "scale", "enable_gqa"),
)
_MATMUL = [operator.matmul, torch.matmul, torch.bmm, "matmul", "bmm"], "input", "other"
_DROPOUT = [functional.dropout], "input", "p", "training", "inplace"
_SOFTMAX = [torch.softmax, "softmax"], "input", "dim", "dtype"
_FUNCTIONAL_SOFTMAX = [functional.softmax], "input", "dim", "_stacklevel", "dtype"
_CAST = ["to", "type", "type_as", "float", "contiguous"], "input", "dtype"
_ADD = [operator.add, torch.add, "add"], "input", "other"
_FILL = [torch.masked_fill, "masked_fill"], "input", "mask", "value"
_MULTIPLY = [operator.mul, torch.mul, "mul"], "input", "other"
_DIVIDE = [operator.truediv, torch.div, "div"], "input", "other"


def rewrite(graph: Graph, settings: Settings) -> None:
    for node in list(graph.nodes):
        if (call := arguments_of(node, *_ATTENTION)) and example_of(node) is not None:
            _share_heads(node, call)
            _keep_layout(graph, node)
        elif (spelt := _spelt_out(node)) and spelt.is_attention(settings):
            spelt.replace(graph)


def is_attention(node: Node) -> bool:
    return node.target in (pytorchs_attention, attend)


# Calls of PyTorch's function


def _share_heads(node: Node, call: dict[str, object]) -> None:
    """With a mask, Transformers copies each head of K and V for the queries that share it."""
    sources = {port: _before_repeating(call[port], node) for port in ("key", "value")}
    query, key = example_of(call["query"]), example_of(call["key"])
    if query is None or key is None or not all(sources.values()):
        return
    if are_same_dims(query.shape[:-2], key.shape[:-2]):
        node.args, node.kwargs = (), call | sources | {"enable_gqa": True}  # type: ignore[assignment]


def _before_repeating(repeated: object, reader: Node) -> Node | None:
    """The `x` of `x[:, :, None].expand(...).reshape(...)`, if that repeats each of its heads."""
    way: list[Node] = []
    for target in ("reshape", "expand", operator.getitem):
        if not isinstance(repeated, Node) or repeated.target != target:
            return None
        way.append(repeated)
        repeated = repeated.args[0]
    examples = [example_of(one) for one in (*way, repeated)]
    joined, spread, _, x = (torch.Size() if one is None else one.shape for one in examples)
    every, index = slice(None), way[-1].args[1]
    adds_an_axis = index in [(every, every, None), (every, every, None, every, every)]
    if not (adds_an_axis and len(x) == 4 and len(spread) == 5 and can_move(way[-1], reader)):
        return None
    is_repeated = are_same_dims(spread, (*x[:2], spread[2], *x[2:]))
    is_joined = are_same_dims(joined, (x[0], x[1] * spread[2], *x[2:]))
    return repeated if is_repeated and is_joined and isinstance(repeated, Node) else None


def _keep_layout(graph: Graph, node: Node) -> None:
    """The model may take a view that only the layout of PyTorch's result allows."""
    example = example_of(node)
    assert example is not None
    if order := order_of(example):
        with graph.inserting_after(node):
            result = graph.call_function(laid_out, (node, order))
        result.meta.update(node.meta)
        node.replace_all_uses_with(result, lambda user: user is not result)


def order_of(example: torch.Tensor) -> list[int] | None:
    """Its axes from the outermost in. None if its strides depend on the data."""
    if not all(map(has_hint, example.stride())):
        return None
    return sorted(range(example.dim()), key=lambda axis: -hint_of(example.stride()[axis]))


def laid_out(tensor: torch.Tensor, order: list[int]) -> torch.Tensor:
    if tensor.permute(order).is_contiguous():
        return tensor
    return tensor.permute(order).contiguous().permute([*map(order.index, range(len(order)))])


# Attention that is spelt out as matmul, softmax and matmul


@attrs.define
class _SpeltOut:
    """It is read from its last matmul back to its first."""

    nodes: list[Node]
    operands: dict[str, object]  # For `attend`.

    def step_back(self, pattern: tuple[object, ...]) -> dict[str, object] | None:
        """Takes in the node before, if it fits the pattern and nothing else uses it."""
        node = self.operands["scores"]
        call = arguments_of(node, *pattern)  # type: ignore[arg-type]
        if call is None or not isinstance(node, Node) or len(node.users) > 1:
            return None
        self.nodes.append(node)
        self.operands["scores"] = call["input"]
        return call

    def skip_casts(self) -> None:
        while self.step_back(_CAST):
            pass

    def is_attention(self, settings: Settings) -> bool:
        last, first = self.nodes[0], self.nodes[-1]
        given = (self.operands[port] for port in ("query", "transposed_key", "value"))
        query, transposed_key, value, o, scores = map(example_of, (*given, last, first))
        if query is None or transposed_key is None or value is None or o is None or scores is None:
            return False
        steps = [example_of(node) for node in self.nodes[1:]]
        # No step may change the dims, or round to a narrower type than the products have.
        types = {o.dtype, torch.promote_types(o.dtype, torch.float32)}
        return (
            scores.dim() >= 3
            and scores.dtype is o.dtype
            and all(
                are_same_dims(one.shape[:-2], o.shape[:-2])
                for one in (query, transposed_key, value)
            )
            and all(
                one is not None and one.dtype in types and one.device == o.device for one in steps
            )
            and all(one is not None and are_same_dims(one.shape, scores.shape) for one in steps)
            and is_traced_plainly(query, transposed_key, value)
            and can_attend(settings, query.to(o.dtype), value)
            and can_move(first, last, self.nodes)
        )

    def replace(self, graph: Graph) -> None:
        last, example = self.nodes[0], example_of(self.nodes[0])
        assert example is not None
        del self.operands["scores"]
        last.op, last.target, last.args = "call_function", attend, ()
        last.kwargs = {**self.operands, "dtype": example.dtype}  # type: ignore[dict-item]
        for node in self.nodes[1:]:
            graph.erase_node(node)


def _spelt_out(node: Node) -> _SpeltOut | None:
    if not (product := arguments_of(node, *_MATMUL)) or "other" not in product:
        return None
    found = _SpeltOut([node], {"scores": product["input"], "value": product["other"]})
    found.skip_casts()
    if (dropout := found.step_back(_DROPOUT)) and dropout.get("training", True):
        found.operands["dropout_p"] = dropout.get("p", 0.5)
    found.skip_casts()
    softmax = found.step_back(_SOFTMAX) or found.step_back(_FUNCTIONAL_SOFTMAX)
    weights = example_of(found.nodes[-1])
    if not softmax or weights is None or softmax.get("dim") not in (-1, weights.dim() - 1):
        return None

    found.skip_casts()
    if added := found.step_back(_ADD):
        bias = example_of(added["other"])
        if bias is None or not bias.is_floating_point() or bias.device != weights.device:
            return None
        found.operands["bias"] = added["other"]
    elif filled := found.step_back(_FILL):
        if (
            not isinstance(filled["value"], int | float)
            or not filled["value"] < 0
            or weights.dim() != 4
        ):
            return None
        found.operands |= {"is_hidden": filled["mask"], "fill": float(filled["value"])}
    scale = 1.0
    while step := found.step_back(_MULTIPLY) or found.step_back(_DIVIDE):
        if not isinstance(number := step["other"], int | float) or not 0 < number < math.inf:
            return None
        scale = scale * number if found.nodes[-1].target in _MULTIPLY[0] else scale / number

    first = found.step_back(_MATMUL)
    if not first or "other" not in first or isinstance(found.operands.get("dropout_p"), Node):
        return None
    found.operands |= {"query": first["input"], "transposed_key": first["other"], "scale": scale}
    return found


def attend(
    query: torch.Tensor,
    transposed_key: torch.Tensor,
    value: torch.Tensor,
    dtype: torch.dtype,
    scale: float,
    dropout_p: float = 0.0,
    bias: torch.Tensor | None = None,
    is_hidden: torch.Tensor | None = None,
    fill: float = 0.0,
) -> torch.Tensor:
    mask, score_mod = bias, None
    if is_hidden is not None and fill == -math.inf:
        mask = ~is_hidden
    elif is_hidden is not None:  # A row of nothing but this number has even weights.
        score_mod = functools.partial(_filled, is_hidden, fill)
    q, k, v = (one.to(dtype) for one in (query, transposed_key.mT, value))
    with torch.autocast(query.device.type, enabled=False):  # It would round the bias.
        o, log_sums = scaled_dot_product_attention(
            q, k, v, mask, dropout_p, scale=scale, score_mod=score_mod, return_lse=True
        )
    if mask is not None:  # For a row that sees no key, softmax gives NaN, and attention zeros.
        o = torch.where(log_sums[..., None] == -math.inf, math.nan, o)
    return o.contiguous()


def _filled(is_hidden: torch.Tensor, fill: float, graph: Recorder, scores: Recorded) -> Recorded:
    return graph.binary_select(fill, scores, is_hidden)
