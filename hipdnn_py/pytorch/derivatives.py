"""Attention under `torch.func`, in forward mode, and with second derivatives.

Four passes give each other's derivatives: the forward and the backward pass, and the tangent of
each. What one pass takes from an earlier one, such as O, is a detached by-product. Its part in a
derivative is already counted in those by Q, K, V and the bias.
"""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py.common.torch_internals import never_compiled
from hipdnn_py.pytorch import arguments, plans
from hipdnn_py.pytorch.forward_mode import call_op
from hipdnn_py.pytorch.plans import INPUT_COUNT, Options, Tensors

Results = Sequence[torch.Tensor]
Gradient = torch.Tensor | None

_MOVING = 4  # Q, K, V and the bias, which come first, may have tangents.
_ONLY_FIRST = "sinks, ALiBi's slopes and captured tensors have only first derivatives, by backward"
_NO_THIRD = "attention has no third derivatives, and no forward-mode derivative of another"


@attrs.frozen
class _Call:
    """The arguments that are no tensors. `torch.func` would look inside a tuple."""

    options: Options
    count: int  # Of the inputs and the captured tensors. The pass's own tensors follow them.
    wanted: Sequence[bool] = ()

    def run(self, op: Callable[..., Results], tensors: Tensors, *last: object) -> Results:
        return tuple(
            call_op(op, tensors, *arguments.joined(tensors[: self.count], self.options), *last)
        )


def wanted_of(needs: Sequence[bool]) -> list[bool]:
    """From a flag for each tensor, those for the gradients that are computed only on request."""
    return [*[*needs[3:6], False, False, False][:3], *needs[INPUT_COUNT:]]


def by_position(found: Results, wanted: Sequence[bool], count: int) -> list[Gradient]:
    gradients: list[Gradient] = [*found[:3], *[None] * (count - 3)]
    if len(found) > 3:
        for port, gradient in zip(plans.gradient_ports(wanted), found, strict=True):
            gradients[plans.position_behind(port)] = gradient
    return gradients


def without_values(
    tensors: Tensors, o: torch.Tensor
) -> tuple[list[Gradient], torch.Tensor, torch.Tensor]:
    """The tensors, O and dO, if only the stats were used. V has no part then, even if it is NaN."""
    q, k, v, *others = tensors
    assert v is not None
    zeros = torch.zeros_like(o)
    return [q, k, torch.zeros_like(v), *others], zeros, zeros


@never_compiled  # Dynamo cannot trace a function that has a `jvp`.
def attend(tensors: Tensors, options: Options) -> Results:
    return _Forward.of(_Call(options, len(tensors)), *tensors)


def backward(
    tensors: Tensors, options: Options, results: Tensors, wanted: Sequence[bool]
) -> Results:
    """`results` are O, the stats, and their gradients."""
    call = _Call(options, len(tensors), wanted)
    return _Backward.of(call, *_with_fixed_extras(tensors), *_detached(results[:2]), *results[2:])


def _tangent(
    call: _Call, tensors: Tensors, o: Gradient, stats: Gradient, tangents: Tensors
) -> Results:
    if call.options.program:
        raise NotImplementedError(
            "under a score modifier, attention has only first derivatives, by backward"
        )
    moving = _filled(tensors, tangents)
    return _Tangent.of(call, *_with_fixed_extras(tensors), *_detached([o, stats]), *moving)


def _hessian_product(
    call: _Call, tensors: Tensors, results: Tensors, tangents: Tensors, o_tangents: Tensors
) -> list[Gradient]:
    """`results` are as for `backward`, and `o_tangents` are what `_tangent` gave."""
    fixed = [
        _Fixed.of(_NO_THIRD, one)[0] if _is_float(one) else one for one in (*tensors, *results[2:])
    ]
    last = *_detached(results[:2]), *fixed[-2:], *_filled(tensors, tangents), *_detached(o_tangents)
    found = _BackwardTangent.of(attrs.evolve(call, wanted=call.wanted[:1]), *fixed[:-2], *last)
    return by_position(found, call.wanted[:1], call.count)


def _is_float(tensor: Gradient) -> bool:
    return tensor is not None and tensor.is_floating_point()


def _with_fixed_extras(tensors: Tensors) -> Tensors:
    extras = (_Fixed.of(_ONLY_FIRST, t)[0] if _is_float(t) else t for t in tensors[_MOVING:])
    return [*tensors[:_MOVING], *extras]


def _detached(tensors: Tensors) -> Tensors:
    return [None if tensor is None else tensor.detach() for tensor in tensors]


def _filled(tensors: Tensors, tangents: Tensors) -> Tensors:
    """Q, K and V each need a tangent. The bias may go without."""
    *of_qkv, of_bias = [*tangents, None][:_MOVING]
    pairs = zip(tensors, of_qkv, strict=False)
    return [*(torch.zeros_like(t) if d is None and t is not None else d for t, d in pairs), of_bias]


def _refuse_any(tangents: Tensors, reason: str) -> None:
    if any(tangent is not None for tangent in tangents):
        raise NotImplementedError(reason)


class _Function(torch.autograd.Function):
    """It keeps its first argument as `call`, and saves the others."""

    generate_vmap_rule = True

    @classmethod
    def of(cls, *inputs: object) -> Results:
        results: Results = cls.apply(*inputs)  # type: ignore[no-untyped-call]
        return results

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[object], output: Results) -> None:
        context.call = inputs[0]
        context.set_materialize_grads(False)
        context.save_for_backward(*inputs[1:])
        context.save_for_forward(*inputs[1:])


class _Fixed(_Function):
    """A tensor whose derivative we lack. Autograd comes here only if someone needs that."""

    @staticmethod
    def forward(reason: str, tensor: torch.Tensor) -> Results:
        return (tensor.view_as(tensor),)

    @staticmethod
    def backward(context: Any, *gradients: Gradient) -> Tensors:
        raise NotImplementedError(context.call)

    @staticmethod
    def jvp(context: Any, *tangents: Gradient) -> Tensors:
        raise NotImplementedError(context.call)


class _Forward(_Function):
    @staticmethod
    def forward(call: _Call, *tensors: Gradient) -> Results:
        return call.run(torch.ops.hipdnn.attention, tensors)

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[object], output: Results) -> None:
        _Function.setup_context(context, [*inputs, *output], output)

    @staticmethod
    def backward(context: Any, do: Gradient, dstats: Gradient) -> Tensors:
        (*tensors, o, stats), call = context.saved_tensors, context.call
        wanted = wanted_of(context.needs_input_grad[1:])
        if do is None:
            tensors, o, do = without_values(tensors, o)
        found = backward(tensors, call.options, (o, stats, do, dstats), wanted)
        return None, *by_position(found, wanted, call.count)

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Gradient) -> Results:
        *tensors, o, stats = context.saved_tensors
        _refuse_any(tangents[_MOVING:], _ONLY_FIRST)
        return _tangent(context.call, tensors, o, stats, tangents)


class _Backward(_Function):
    """Its own tensors are O, the stats, and their gradients."""

    @staticmethod
    def forward(call: _Call, *tensors: Gradient) -> Results:
        op = torch.ops.hipdnn.attention_backward
        return call.run(op, tensors, *tensors[call.count :], call.wanted)

    @staticmethod
    def backward(context: Any, *directions: Gradient) -> Tensors:
        """A Hessian is symmetric, so the gradients of the results serve as tangents."""
        (*tensors, o, stats, do, dstats), call = context.saved_tensors, context.call
        moving_count = 3 + call.wanted[0]
        _refuse_any(directions[moving_count:], _ONLY_FIRST)
        tangents = directions[:moving_count]
        o_tangent, stats_tangent = both = _tangent(call, tensors, o, stats, tangents)
        call = attrs.evolve(call, wanted=wanted_of(context.needs_input_grad[1:]))
        found = _hessian_product(call, tensors, (o, stats, do, dstats), tangents, both)
        return None, *found, None, None, o_tangent, None if dstats is None else stats_tangent

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Gradient) -> Tensors:
        (*tensors, o, stats, do, dstats), call = context.saved_tensors, context.call
        if any(call.wanted[1:]):
            raise NotImplementedError(_ONLY_FIRST)
        both = _tangent(call, tensors, o, stats, tangents)
        by_inputs = _hessian_product(call, tensors, (o, stats, do, dstats), tangents, both)
        do_tangent = torch.zeros_like(do) if tangents[-2] is None else tangents[-2]
        by_do = backward(tensors, call.options, (o, stats, do_tangent, tangents[-1]), call.wanted)
        return tuple(
            one + other for one, other in zip(by_do, by_inputs, strict=False) if other is not None
        )


class _Tangent(_Function):
    """Its own tensors are O, the stats, and the four tangents."""

    @staticmethod
    def forward(call: _Call, *tensors: Gradient) -> Results:
        o, _, *tangents = tensors[call.count :]
        op, outputs = torch.ops.hipdnn.attention_pass, "o_tangent stats_tangent"
        return call.run(op, tensors, [o, *tangents], "sdpa_tangent", outputs)

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[object], output: Results) -> None:
        _Function.setup_context(context, [*inputs, *output], output)

    @staticmethod
    def backward(context: Any, do: Gradient, dstats: Gradient) -> Tensors:
        call, needs = context.call, context.needs_input_grad[1:]
        tensors = context.saved_tensors[: call.count]
        o, stats, *tangents, o_tangent, stats_tangent = context.saved_tensors[call.count :]
        results = o, stats, torch.zeros_like(o) if do is None else do, dstats
        call = attrs.evolve(call, wanted=wanted_of(needs))
        found = _hessian_product(call, tensors, results, tangents, (o_tangent, stats_tangent))
        of_tangents = backward(tensors, call.options, results, [needs[-1]])
        return None, *found, None, None, *[*of_tangents, None][:_MOVING]

    @staticmethod
    def jvp(context: Any, *tangents: Gradient) -> Tensors:
        raise NotImplementedError(_NO_THIRD)


class _BackwardTangent(_Function):
    """It is linear in the tangents. `torch.autograd.functional.hvp` needs its gradient by those."""

    @staticmethod
    def forward(call: _Call, *tensors: Gradient) -> Results:
        last, op = [*tensors[call.count :]], torch.ops.hipdnn.attention_pass
        outputs = " ".join(plans.gradient_ports(call.wanted))
        return call.run(op, tensors, last, "sdpa_backward_tangent", outputs)

    @staticmethod
    def backward(context: Any, *tangents: Gradient) -> Tensors:
        call = context.call
        tensors, results = (
            context.saved_tensors[: call.count],
            context.saved_tensors[call.count :][:4],
        )
        both = _tangent(call, tensors, results[0], results[1], tangents)
        call = attrs.evolve(call, wanted=[context.needs_input_grad[-3]])
        found = _hessian_product(call, tensors, results, tangents, both)
        return *[None] * (1 + call.count + 4), *found[:_MOVING], None, None

    @staticmethod
    def jvp(context: Any, *tangents: Gradient) -> Tensors:
        raise NotImplementedError(_NO_THIRD)
