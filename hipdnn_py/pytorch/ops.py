"""Attention as custom ops, and as a quicker autograd function for when nothing traces."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from hipdnn_py.pytorch import plans
from hipdnn_py.pytorch.plans import Inputs, Options, described

_INPUTS = len(Inputs._fields)
_ARGUMENTS = ", ".join(
    [
        *(f"Tensor{'?' * (port in Inputs._field_defaults)} {port}" for port in Inputs._fields),
        "Tensor[] captured, float? scale, SymInt left, SymInt right, bool bottom_right, bool alibi",
        "float dropout, str program, Scalar[] numbers",
    ]
)
_OF_BACKWARD = "Tensor o, Tensor stats, Tensor grad_o, Tensor? grad_stats, bool[] wanted"
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def is_eager(q: torch.Tensor) -> bool:
    """Whether no tracer, mode or subclass needs to see an op."""
    return not (
        torch.compiler.is_compiling()
        or type(q) not in _PLAIN_TYPES
        or q.is_meta
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
    )


def _is_recorded(*tensors: Any) -> bool:
    """In forward mode too, so that autograd refuses it and no tangent is dropped."""
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors):
        return True
    return forward_ad._current_level >= 0


def attend(
    inputs: Inputs, captured: Sequence[torch.Tensor], options: Options, with_stats: bool
) -> Any:
    """O, and the stats at least if they are asked for."""
    if not is_eager(inputs.q):
        return torch.ops.hipdnn.attention(*inputs, [*captured], *options)
    if _is_recorded(*inputs):
        return _apply(
            (functools.partial(plans.forward, options=options), options), *inputs, *captured
        )
    return plans.forward((*inputs, *captured), options, with_stats)


def attend_plainly(
    q: Any, k: Any, v: Any, is_causal: bool, scale: float | None, is_gqa: bool
) -> Any:
    """The commonest eager call, in the least host time. None if the tensors need more care."""
    is_recorded = _is_recorded(q, k, v)
    plan = _plain_plan(
        described(q), described(k), described(v), is_causal, scale, is_gqa, is_recorded
    )
    if plan is None:
        return None
    return _apply_plainly(plan, q, k, v) if is_recorded else plan[0]((q, k, v))[0]


@functools.lru_cache(plans.PLANS_KEPT)
def _plain_plan(
    q: Any, k: Any, v: Any, is_causal: bool, scale: float | None, is_gqa: bool, with_stats: bool
) -> tuple[plans.Run, Options] | None:
    if not (need_no_broadcast(q[0], k[0], v[0], is_gqa) and q[2] == k[2] == v[2]):
        return None
    options = Options(scale, right=0 if is_causal else -1)
    return plans.planned(Inputs(q, k, v), options, with_stats), options


def need_no_broadcast(q: torch.Size, k: torch.Size, v: torch.Size, is_gqa: bool) -> bool:
    is_batch = len(q) == len(k) == len(v) == 4 and q[0] == k[0] == v[0]
    return is_batch and (is_gqa or q[1] == k[1] == v[1])


def _split(arguments: Sequence[Any]) -> tuple[list[Any], Options]:
    *options, numbers = arguments[_INPUTS + 1 : _INPUTS + 1 + len(Options._fields)]
    return [*arguments[:_INPUTS], *arguments[_INPUTS]], Options._make([*options, tuple(numbers)])


def _gradients(context: Any, do: Any, dstats: Any, needs: Sequence[bool], run: Any) -> list[Any]:
    """For each of the inputs."""
    *tensors, o, stats = context.saved_tensors
    tensors += [None] * (_INPUTS - len(tensors))
    results, wanted = (o, stats, torch.zeros_like(o) if do is None else do, dstats), needs[3:5]
    dq, dk, dv, *others = run(tensors, context.options, results, wanted)
    return [dq, dk, dv, *(others.pop(0) if is_on else None for is_on in wanted), *[None] * 4]


def _save(context: Any, tensors: Sequence[Any], options: Options, results: Any) -> None:
    context.options = options
    context.save_for_backward(*tensors, *results)
    context.set_materialize_grads(False)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, plan: tuple[plans.Run, Options], *tensors: Any) -> Any:
        results = tuple(plan[0](tensors))
        _save(context, tensors, plan[1], results)
        return results

    @staticmethod
    def backward(context: Any, do: Any, dstats: Any = None) -> Any:
        needs = context.needs_input_grad[1:]
        # The op has no gradient of its own, and says so if one is asked for.
        run = _backward_by_op if torch.is_grad_enabled() else plans.backward
        gradients = _gradients(context, do, dstats, [*needs, False, False], run)
        return None, *gradients[: len(needs)], *[None] * (len(needs) - _INPUTS)


class _PlainAttention(_Attention):
    """Autograd's time grows with each input and result, so this has the fewest."""

    @staticmethod
    def forward(context: Any, plan: tuple[plans.Run, Options], *qkv: Any) -> Any:
        run, context.options = plan
        o, stats = run(qkv)
        context.save_for_backward(*qkv, o, stats)
        return o


# Past the Python that only functorch needs.
_apply: Any = super(torch.autograd.Function, _Attention).apply
_apply_plainly: Any = super(torch.autograd.Function, _PlainAttention).apply


def _backward_by_op(tensors: list[Any], options: Options, results: Any, wanted: Any) -> Any:
    inputs, captured = tensors[:_INPUTS], tensors[_INPUTS:]
    return torch.ops.hipdnn.attention_backward(*inputs, captured, *options, *results, wanted)


def _op_backward(context: Any, do: Any, dstats: Any) -> Any:
    needs = context.needs_input_grad
    gradients = _gradients(context, do, dstats, needs, _backward_by_op)
    rest = ([None] * len(need) if isinstance(need, list) else None for need in needs[_INPUTS:])
    return *gradients, *rest


_forward_op = torch.library.custom_op(
    "hipdnn::attention",
    lambda *arguments: tuple(plans.forward(*_split(arguments))),
    mutates_args=(),
    schema=f"({_ARGUMENTS}) -> (Tensor, Tensor)",
)
_forward_op.register_fake(lambda q, k, v, *others: plans.new_results(q, v))
_forward_op.register_autograd(
    _op_backward, setup_context=lambda ctx, inputs, output: _save(ctx, *_split(inputs), output)
)
_backward_op = torch.library.custom_op(
    "hipdnn::attention_backward",
    lambda *arguments: plans.backward(*_split(arguments), arguments[-5:-1], arguments[-1]),
    mutates_args=(),
    schema=f"({_ARGUMENTS}, {_OF_BACKWARD}) -> Tensor[]",
)
_backward_op.register_fake(lambda *arguments: plans.new_gradients(arguments, arguments[-1]))
