"""Attention as custom ops, and as a quicker autograd function for when nothing traces."""

from collections.abc import Sequence
from typing import Any

import torch

from hipdnn_py.pytorch import plans
from hipdnn_py.pytorch.plans import Inputs, Options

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


def attend(
    inputs: Inputs, captured: Sequence[torch.Tensor], options: Options, with_stats: bool
) -> Any:
    """O, and the stats at least if they are asked for."""
    if (
        torch.compiler.is_compiling()
        or type(inputs.q) not in _PLAIN_TYPES
        or inputs.q.is_meta
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
    ):
        return torch.ops.hipdnn.attention(*inputs, [*captured], *options)
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs):
        return _apply(options, *inputs, *captured)
    return plans.forward((*inputs, *captured), options, with_stats)


def _split(arguments: Sequence[Any]) -> tuple[list[Any], Options]:
    *options, numbers = arguments[_INPUTS + 1 : _INPUTS + 1 + len(Options._fields)]
    return [*arguments[:_INPUTS], *arguments[_INPUTS]], Options._make([*options, tuple(numbers)])


def _gradients(context: Any, do: Any, dstats: Any, needs: Sequence[bool], run: Any) -> list[Any]:
    """For each of the inputs."""
    *tensors, o, stats = context.saved_tensors
    results, wanted = (o, stats, torch.zeros_like(o) if do is None else do, dstats), needs[3:5]
    dq, dk, dv, *others = run(tensors, context.options, results, wanted)
    return [dq, dk, dv, *(others.pop(0) if is_on else None for is_on in wanted), *[None] * 4]


def _save(context: Any, tensors: Sequence[Any], options: Options, results: Any) -> None:
    context.options = options
    context.save_for_backward(*tensors, *results)
    context.set_materialize_grads(False)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, options: Options, *tensors: Any) -> Any:
        results = tuple(plans.forward(tensors, options))
        _save(context, tensors, options, results)
        return results

    @staticmethod
    def backward(context: Any, do: Any, dstats: Any) -> Any:
        needs = context.needs_input_grad[1:]
        # The op has no gradient of its own, and says so if one is asked for.
        run = _backward_by_op if torch.is_grad_enabled() else plans.backward
        return None, *_gradients(context, do, dstats, needs, run), *[None] * (len(needs) - _INPUTS)


# Past the Python that only functorch needs.
_apply: Any = super(torch.autograd.Function, _Attention).apply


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
