"""Attention as custom ops, and as a quicker autograd function for when nothing traces."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from hipdnn_py.common.buffers import require_address
from hipdnn_py.common.torch_internals import is_eager, is_transformed, needs_gradient, quick_apply
from hipdnn_py.errors import refuse
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.pytorch import arguments as op_arguments
from hipdnn_py.pytorch import batching, derivatives, flops, plans
from hipdnn_py.pytorch.families import Family, Results
from hipdnn_py.pytorch.forward_mode import refuse_unseen_tangents
from hipdnn_py.pytorch.operands import are_plain
from hipdnn_py.pytorch.plans import INPUT_COUNT, Inputs, Options, Tensors

_OF_BACKWARD = "Tensor o, Tensor stats, Tensor grad_o, Tensor? grad_stats, bool[] wanted"

Gradient = torch.Tensor | None


def attend(
    inputs: Inputs, captured: Sequence[torch.Tensor], options: Options, with_stats: bool
) -> Results:
    """O, and the stats at least if they are asked for."""
    tensors = (*inputs, *captured)
    if not (is_eager() and are_plain(tensors)) or inputs.q.is_meta:
        flops.tell_active_counters()
        if is_transformed():
            return derivatives.attend(tensors, options)
        op: Callable[..., Results] = torch.ops.hipdnn.attention
        return op(*inputs, [*captured], *options)
    if needs_gradient(*tensors):
        return _apply(options, *tensors)
    return plans.forward(tensors, options, with_stats)


def attend_plainly(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    is_causal: bool,
    scale: float | None,
    is_gqa: bool,
) -> torch.Tensor | None:
    """The commonest eager call, in the least host time. None if the tensors need more care."""
    if not is_eager():
        return None
    qkv, is_recorded = (q, k, v), needs_gradient(q, k, v)
    family, options = plain_family(is_causal, scale, is_gqa, is_recorded)
    if (results := family.run_if_recent(qkv)) is None:
        if not (are_plain(qkv) and need_no_broadcast((q.shape, k.shape, v.shape), is_gqa)):
            return None
        if not q.dtype == k.dtype == v.dtype or q.is_meta:
            return None
        results = family.run(qkv)
    return _record_plainly((results, options), q, k, v) if is_recorded else results[0]


@functools.lru_cache(plans.PLANS_KEPT)
def plain_family(
    is_causal: bool, scale: float | None, is_gqa: bool, with_stats: bool
) -> tuple[Family, Options]:
    """No other call shares it, so tensors like those of its recent calls need no checks."""
    options = Options(scale, right=0 if is_causal else -1)
    are_given = [position < 3 for position in range(INPUT_COUNT)]
    outputs = plans.WITH_STATS if with_stats else plans.WITHOUT_STATS
    return plans.new_family(are_given, options, outputs, "sdpa"), options


def need_no_broadcast(dims: Sequence[Dims], is_gqa: bool) -> bool:
    q, k, v = dims
    is_batch = len(q) == len(k) == len(v) == 4 and q[0] == k[0] == v[0]
    return is_batch and (is_gqa or q[1] == k[1] == v[1])


def _gradients(
    context: Any, do: Gradient, dstats: Gradient, needs: Sequence[bool]
) -> list[Gradient]:
    """For each of the saved inputs, and the captured tensors."""
    *saved, o, stats = context.saved_tensors
    tensors = [*saved, *[None] * (INPUT_COUNT - len(saved))]
    wanted = derivatives.wanted_of(needs)
    if do is None:
        tensors, o, do = derivatives.without_values(tensors, o)
    results = o, stats, do, dstats
    if torch.is_grad_enabled() or is_transformed():
        found = derivatives.backward(tensors, context.options, results, wanted)
    elif is_eager() and are_plain((*tensors, *results)) and not o.is_meta:
        found = plans.backward(tensors, context.options, results, wanted)
    else:
        flops.tell_active_counters()
        op = torch.ops.hipdnn.attention_backward
        found = op(*op_arguments.joined(tensors, context.options), *results, wanted)
    return derivatives.by_position(found, wanted, len(saved))


def _save(context: Any, tensors: Tensors, options: Options, results: Results) -> None:
    context.options = options
    context.save_for_backward(*tensors, *results)
    context.set_materialize_grads(False)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, options: Options, *tensors: torch.Tensor | None) -> Results:
        results = tuple(plans.forward(tensors, options))
        _save(context, tensors, options, results)
        return results

    @staticmethod
    def backward(context: Any, do: Gradient, dstats: Gradient = None) -> Tensors:
        return None, *_gradients(context, do, dstats, context.needs_input_grad[1:])


class _PlainAttention(_Attention):
    """Autograd's time grows with each input and result, so this has the fewest.

    It only records a forward pass that has run.
    """

    @staticmethod
    def forward(context: Any, done: tuple[Results, Options], *qkv: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        (o, stats), context.options = done
        context.save_for_backward(*qkv, o, stats)
        return o


_apply: Callable[..., Results] = quick_apply(_Attention)
_record_plainly: Callable[..., torch.Tensor] = quick_apply(_PlainAttention)


def _op_backward(context: Any, do: Gradient, dstats: Gradient) -> tuple[object, ...]:
    needs = context.needs_input_grad
    gradients = _gradients(context, do, dstats, [*needs[:INPUT_COUNT], *needs[INPUT_COUNT]])
    of_options = needs[INPUT_COUNT + 1 :]
    rest = ([None] * len(need) if isinstance(need, list) else None for need in of_options)
    return *gradients[:INPUT_COUNT], gradients[INPUT_COUNT:], *rest


def _op_forward(*arguments: object) -> tuple[torch.Tensor, ...]:
    tensors, options = op_arguments.split(arguments)
    _check_in_op(tensors)
    return tuple(plans.forward(tensors, options))


def _op_results(*arguments: Any) -> Results:
    """One tensor on the meta device is enough for PyTorch to call this in place of the op."""
    tensors, _ = op_arguments.split(arguments)
    q = arguments[0]
    for name, tensor in _named(tensors):
        if tensor.device != q.device:
            refuse(f"{name} is on {tensor.device}, and q on {q.device}; use one device")
    return tuple(plans.new_outputs(tensors, plans.WITH_STATS))


def _op_gradients(*arguments: Any) -> Sequence[torch.Tensor]:
    tensors, options = op_arguments.split(arguments)
    *results, wanted = arguments[-5:]
    _check_in_op(tensors)
    return plans.backward(tensors, options, results, wanted)


def _op_any_pass(*arguments: Any) -> Sequence[torch.Tensor]:
    (tensors, options), (last, method, outputs) = op_arguments.split(arguments), arguments[-3:]
    _check_in_op(tensors)
    return plans.run([*tensors, *last], options, tuple(outputs.split()), method)


def _new_outputs(arguments: Sequence[object], ports: Sequence[str]) -> list[torch.Tensor]:
    return plans.new_outputs(op_arguments.split(arguments)[0], ports)


def _check_in_op(tensors: Tensors) -> None:
    refuse_unseen_tangents()
    for name, tensor in _named(tensors):
        require_address(tensor, name)


def _named(tensors: Tensors) -> list[tuple[str, torch.Tensor]]:
    names = [*Inputs._fields, *["a tensor that score_mod reads"] * (len(tensors) - INPUT_COUNT)]
    return [(name, t) for name, t in zip(names, tensors, strict=True) if t is not None]


_forward_op = torch.library.custom_op(
    "hipdnn::attention",
    _op_forward,
    mutates_args=(),
    schema=f"({op_arguments.SCHEMA}) -> (Tensor, Tensor)",
)
_forward_op.register_fake(_op_results)
_forward_op.register_autograd(
    _op_backward,
    setup_context=lambda ctx, inputs, output: _save(ctx, *op_arguments.split(inputs), output),
)
_backward_op = torch.library.custom_op(
    "hipdnn::attention_backward",
    _op_gradients,
    mutates_args=(),
    schema=f"({op_arguments.SCHEMA}, {_OF_BACKWARD}) -> Tensor[]",
)
_backward_op.register_fake(
    lambda *arguments: _new_outputs(arguments, plans.gradient_ports(arguments[-1]))
)
# For the rarer passes. It runs any method of the graph, for the ports that `outputs` lists.
_any_pass_op = torch.library.custom_op(
    "hipdnn::attention_pass",
    _op_any_pass,
    mutates_args=(),
    schema=f"({op_arguments.SCHEMA}, Tensor?[] last, str method, str outputs) -> Tensor[]",
)
_any_pass_op.register_fake(lambda *arguments: _new_outputs(arguments, arguments[-1].split()))
for _name in ("attention", "attention_backward", "attention_pass"):
    batching.register(_name)
