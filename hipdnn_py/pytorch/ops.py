"""Attention as custom ops, and as a quicker autograd function for when nothing traces."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from hipdnn_py.common.buffers import require_address
from hipdnn_py.common.torch_internals import is_eager, needs_gradient, quick_apply
from hipdnn_py.errors import refuse
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.sizes.variants import SIZES_KEPT
from hipdnn_py.pytorch import plans
from hipdnn_py.pytorch.forward_mode import call_op, refuse_unseen_tangents
from hipdnn_py.pytorch.operands import are_plain
from hipdnn_py.pytorch.plans import Description, Inputs, Options, Tensors, described

_INPUTS = len(Inputs._fields)
_BIAS_AND_SINKS = slice(3, 5)  # The inputs that get a gradient only if it is wanted.
_ARGUMENTS = (
    "Tensor q, Tensor k, Tensor v, Tensor? bias, Tensor? sink_token, Tensor? alibi_slopes, "
    "Tensor? seed, Tensor? cu_seq_len_q, Tensor? cu_seq_len_kv, Tensor[] captured, "
    "float? scale, SymInt left, SymInt right, bool bottom_right, bool alibi, "
    "float dropout, str program, Scalar[] numbers"
)
_OF_BACKWARD = "Tensor o, Tensor stats, Tensor grad_o, Tensor? grad_stats, bool[] wanted"

Results = Sequence[torch.Tensor]
Gradient = torch.Tensor | None
Pass = tuple[plans.Run, Options]  # What runs forward, and the options for backward.


def attend(
    inputs: Inputs, captured: Sequence[torch.Tensor], options: Options, with_stats: bool
) -> Results:
    """O, and the stats at least if they are asked for."""
    tensors = (*inputs, *captured)
    if not (is_eager() and are_plain(tensors)) or inputs.q.is_meta:
        op: Callable[..., Results] = torch.ops.hipdnn.attention
        return call_op(op, tensors, *inputs, [*captured], *options)
    if needs_gradient(*inputs):
        return _apply((functools.partial(plans.forward, options=options), options), *tensors)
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
    if not (is_eager() and are_plain((q, k, v))):
        return None
    is_recorded = needs_gradient(q, k, v)
    plan = plain_plan(
        described(q), described(k), described(v), is_causal, scale, is_gqa, is_recorded
    )
    if plan is None:
        return None
    return _apply_plainly(plan, q, k, v) if is_recorded else plan[0]((q, k, v))[0]


@functools.lru_cache(SIZES_KEPT)
def plain_plan(
    q: Description,
    k: Description,
    v: Description,
    is_causal: bool,
    scale: float | None,
    is_gqa: bool,
    with_stats: bool,
) -> Pass | None:
    key = [q, k, v]
    dims, _, dtypes, devices, _ = zip(*key, strict=True)
    if len(set(dtypes)) > 1 or devices[0].type == "meta" or not need_no_broadcast(dims, is_gqa):
        return None
    options = Options(scale, right=0 if is_causal else -1)
    absent = [None] * (_INPUTS - len(key))
    outputs = plans.WITH_STATS if with_stats else plans.WITHOUT_STATS
    return plans.planned((*key, *absent), options, outputs), options


def need_no_broadcast(dims: Sequence[Dims], is_gqa: bool) -> bool:
    q, k, v = dims
    is_batch = len(q) == len(k) == len(v) == 4 and q[0] == k[0] == v[0]
    return is_batch and (is_gqa or q[1] == k[1] == v[1])


def split_arguments(arguments: Sequence[Any]) -> tuple[Tensors, Options]:
    """From an op's arguments: the inputs followed by the captured tensors, and the options."""
    *options, numbers = arguments[_INPUTS + 1 : _INPUTS + 1 + len(Options._fields)]
    return [*arguments[:_INPUTS], *arguments[_INPUTS]], Options._make([*options, tuple(numbers)])


def _gradients(
    context: Any, do: Gradient, dstats: Gradient, needs: Sequence[bool]
) -> list[Gradient]:
    """For each of the inputs."""
    *saved, o, stats = context.saved_tensors
    tensors = [*saved, *[None] * (_INPUTS - len(saved))]
    if do is None:  # Only the stats were used. V has no part in them, even if it is not finite.
        o = do = torch.zeros_like(o)
        tensors[2] = torch.zeros_like(saved[2])
    results, wanted = (o, stats, do, dstats), needs[_BIAS_AND_SINKS]
    given = (*tensors, *results)
    # The op has no gradient of its own, and says so if one is asked for.
    if is_eager() and not torch.is_grad_enabled() and are_plain(given) and not o.is_meta:
        found = plans.backward(tensors, context.options, results, wanted)
    else:
        inputs, captured = tensors[:_INPUTS], tensors[_INPUTS:]
        arguments = *inputs, captured, *context.options, *results, wanted
        found = call_op(torch.ops.hipdnn.attention_backward, given, *arguments)
    dbias = found[3] if wanted[0] else None
    dsinks = found[-1] if wanted[1] else None
    return [*found[:3], dbias, dsinks, *[None] * 4]


def _save(context: Any, tensors: Tensors, options: Options, results: Results) -> None:
    context.options = options
    context.save_for_backward(*tensors, *results)
    context.set_materialize_grads(False)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, plan: Pass, *tensors: torch.Tensor | None) -> Results:
        results = tuple(plan[0](tensors))
        _save(context, tensors, plan[1], results)
        return results

    @staticmethod
    def backward(context: Any, do: Gradient, dstats: Gradient = None) -> Tensors:
        needs = context.needs_input_grad[1:]
        gradients = _gradients(context, do, dstats, [*needs, False, False])
        return None, *gradients[: len(needs)], *[None] * (len(needs) - _INPUTS)


class _PlainAttention(_Attention):
    """Autograd's time grows with each input and result, so this has the fewest."""

    @staticmethod
    def forward(context: Any, plan: Pass, *qkv: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        run, context.options = plan
        o, stats = run(qkv)
        context.save_for_backward(*qkv, o, stats)
        return o


_apply: Callable[..., Results] = quick_apply(_Attention)
_apply_plainly: Callable[..., torch.Tensor] = quick_apply(_PlainAttention)


def _op_backward(context: Any, do: Gradient, dstats: Gradient) -> tuple[object, ...]:
    needs = context.needs_input_grad
    gradients = _gradients(context, do, dstats, needs)
    rest = ([None] * len(need) if isinstance(need, list) else None for need in needs[_INPUTS:])
    return *gradients, *rest


def _op_forward(*arguments: object) -> tuple[torch.Tensor, ...]:
    tensors, options = split_arguments(arguments)
    _check_in_op(tensors)
    return tuple(plans.forward(tensors, options))


def _op_results(*arguments: Any) -> Results:
    """One tensor on the meta device is enough for PyTorch to call this in place of the op."""
    tensors, _ = split_arguments(arguments)
    q = arguments[0]
    for name, tensor in _named(tensors):
        if tensor.device != q.device:
            refuse(f"{name} is on {tensor.device}, and q on {q.device}; use one device")
    return tuple(plans.new_outputs(tensors, plans.WITH_STATS))


def _op_gradients(*arguments: Any) -> Sequence[torch.Tensor]:
    tensors, options = split_arguments(arguments)
    *results, wanted = arguments[-5:]
    _check_in_op(tensors)
    return plans.backward(tensors, options, results, wanted)


def _check_in_op(tensors: Tensors) -> None:
    refuse_unseen_tangents()
    for name, tensor in _named(tensors):
        require_address(tensor, name)


def _named(tensors: Tensors) -> list[tuple[str, torch.Tensor]]:
    names = [*Inputs._fields, *["a tensor that score_mod reads"] * (len(tensors) - _INPUTS)]
    return [(name, t) for name, t in zip(names, tensors, strict=True) if t is not None]


_forward_op = torch.library.custom_op(
    "hipdnn::attention",
    _op_forward,
    mutates_args=(),
    schema=f"({_ARGUMENTS}) -> (Tensor, Tensor)",
)
_forward_op.register_fake(_op_results)
_forward_op.register_autograd(
    _op_backward,
    setup_context=lambda ctx, inputs, output: _save(ctx, *split_arguments(inputs), output),
)
_backward_op = torch.library.custom_op(
    "hipdnn::attention_backward",
    _op_gradients,
    mutates_args=(),
    schema=f"({_ARGUMENTS}, {_OF_BACKWARD}) -> Tensor[]",
)
_backward_op.register_fake(
    lambda *arguments: plans.new_outputs(arguments, plans.gradient_ports(arguments[-1]))
)
