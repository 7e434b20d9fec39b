"""A graph as a PyTorch function, on a pair of custom ops."""

import functools
import uuid
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.graph import Graph
from hipdnn_py.ir import layout
from hipdnn_py.pytorch.derivation import Pass, Source
from hipdnn_py.pytorch.forward_mode import call_op, refuse_unseen_tangents
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.pytorch.sharding import gathered
from hipdnn_py.tensor import TensorAttributes

_VARIANTS_KEPT = 16
# An op takes no objects, so it finds them by a name that no compiled code from another run has.
_FUNCTIONS: "weakref.WeakValueDictionary[str, _Function]" = weakref.WeakValueDictionary()


def as_function(
    graph: Graph,
    inputs: Sequence[TensorAttributes],
    outputs: TensorAttributes | Sequence[TensorAttributes],
) -> Any:
    """A function with autograd from a buffer for each of `inputs` to `outputs`, one or several."""
    is_single = isinstance(outputs, TensorAttributes)
    listed = [outputs] if isinstance(outputs, TensorAttributes) else outputs
    return _Function(Source(graph, inputs, listed), is_single)


class _Function:
    def __init__(self, source: Source, is_single: bool) -> None:
        self._name, self._is_single = uuid.uuid4().hex, is_single
        self._inputs, self.outputs = len(source.inputs), len(source.outputs)
        self.forward = functools.lru_cache(_VARIANTS_KEPT)(source.forward)
        self.backward = functools.lru_cache(_VARIANTS_KEPT)(source.backward)
        _FUNCTIONS[self._name] = self

    def __call__(self, *buffers: torch.Tensor) -> Any:
        if len(buffers) != self._inputs:
            raise TypeError(f"the function takes {self._inputs} tensors, not {len(buffers)}")
        for position, buffer in enumerate(buffers):
            require_understood(buffer, f"input {position}")
        wanted = [torch.is_grad_enabled() and buffer.requires_grad for buffer in buffers]
        whole = [gathered(buffer) for buffer in buffers]
        results = call_op(torch.ops.hipdnn.graph, whole, self._name, whole, wanted)
        return results[0] if self._is_single else tuple(results[: self.outputs])


def _run(built: Pass, buffers: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    refuse_unseen_tangents()
    pairs = zip(built.inputs, buffers, strict=True)
    results = built.graph.execute({t: _as_declared(t, buffer) for t, buffer in pairs if t})
    return [results[tensor] for tensor in built.outputs]


def _as_declared(tensor: TensorAttributes, buffer: torch.Tensor) -> torch.Tensor:
    """With the graph's strides. `execute` names any other difference."""
    dims, strides = tensor.dim, tensor.stride
    if list(buffer.shape) != dims or (
        layout.effective_strides(dims, buffer.stride()) == layout.effective_strides(dims, strides)
    ):
        return buffer
    require(
        not layout.overlaps_itself(dims, strides),
        f"{tensor._label} has strides {list(buffer.stride())}; it was declared as {strides}",
        ErrorCode.INVALID_VARIANT_PACK,
    )
    return buffer.new_empty_strided(dims, strides).copy_(buffer)


def _empty_outputs(built: Pass) -> list[torch.Tensor]:
    device = built.graph._placed().target.device
    return [
        torch.empty_strided(t.dim, t.stride, dtype=TORCH_TYPES[t.data_type], device=device)
        for t in built.outputs
    ]


def _backward_of(name: str, wanted: Sequence[bool], used: Sequence[bool]) -> Pass:
    is_deterministic = torch.are_deterministic_algorithms_enabled()
    return _FUNCTIONS[name].backward(tuple(wanted), tuple(used), is_deterministic)


@torch.library.custom_op("hipdnn::graph", mutates_args=())
def _forward(name: str, buffers: list[torch.Tensor], wanted: list[bool]) -> list[torch.Tensor]:
    """The outputs, and then what else the backward pass reads."""
    return _run(_FUNCTIONS[name].forward(tuple(wanted)), buffers)


@torch.library.custom_op("hipdnn::graph_backward", mutates_args=())
def _backward(
    name: str, buffers: list[torch.Tensor], wanted: list[bool], used: list[bool]
) -> list[torch.Tensor]:
    """From what was kept, and the gradients of the outputs that were `used`."""
    return _run(_backward_of(name, wanted, used), buffers)


def _fake_forward(name: str, buffers: list[torch.Tensor], wanted: list[bool]) -> list[torch.Tensor]:
    """One buffer on the meta device is enough for PyTorch to call this in place of the op."""
    built = _FUNCTIONS[name].forward(tuple(wanted))
    device = built.graph._placed().target.device
    for tensor, buffer in zip(built.inputs, buffers, strict=True):
        if tensor and not tensor.is_pass_by_value and buffer.device != device:
            message = f"{tensor._label} is on {buffer.device}; the graph was built for {device}"
            refuse(message, ErrorCode.INVALID_VARIANT_PACK)
    return _empty_outputs(built)


def _save(ctx: Any, inputs: Any, output: list[torch.Tensor]) -> None:
    ctx.name, buffers, ctx.wanted = inputs
    ctx.function = _FUNCTIONS[ctx.name]  # Keeps it alive.
    known = [*buffers, *output]
    ctx.save_for_backward(*(known[at] for at in ctx.function.forward(tuple(ctx.wanted)).kept))
    ctx.mark_non_differentiable(*output[ctx.function.outputs :])
    # Zeros for an unused output would turn an infinite slope on the way to it into NaN.
    ctx.set_materialize_grads(False)


def _gradients(context: Any, of_results: list[torch.Tensor | None]) -> Any:
    of_outputs = of_results[: context.function.outputs]
    used = [gradient is not None for gradient in of_outputs]
    if not any(used):
        return None, [None] * len(context.wanted), None
    buffers = [*context.saved_tensors, *(one for one in of_outputs if one is not None)]
    arguments = context.name, buffers, context.wanted, used
    found = iter(call_op(torch.ops.hipdnn.graph_backward, buffers, *arguments))
    return None, [next(found) if is_wanted else None for is_wanted in context.wanted], None


_forward.register_fake(_fake_forward)
_backward.register_fake(lambda name, _, *which: _empty_outputs(_backward_of(name, *which)))
_forward.register_autograd(_gradients, setup_context=_save)
