"""A graph as a PyTorch function. One op runs it, and its derivatives of every order."""

from collections.abc import Callable, Sequence
from typing import Any, overload

import torch

from hipdnn_py.common.torch_internals import is_eager, quick_apply
from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.graph import Graph
from hipdnn_py.ir import layout
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.pytorch import layers
from hipdnn_py.pytorch.forward_mode import call_op, refuse_unseen_tangents
from hipdnn_py.pytorch.operands import are_plain, require_understood
from hipdnn_py.pytorch.sharding import gathered
from hipdnn_py.tensor import TensorAttributes

_AUTOCAST_STEPS = {
    torch.float16: layers.with_autocast(DataType.HALF),
    torch.bfloat16: layers.with_autocast(DataType.BFLOAT16),
}


@overload
def as_function(
    graph: Graph, inputs: Sequence[TensorAttributes], outputs: TensorAttributes
) -> Callable[..., torch.Tensor]: ...
@overload
def as_function(
    graph: Graph, inputs: Sequence[TensorAttributes], outputs: Sequence[TensorAttributes]
) -> Callable[..., tuple[torch.Tensor, ...]]: ...
def as_function(
    graph: Graph,
    inputs: Sequence[TensorAttributes],
    outputs: TensorAttributes | Sequence[TensorAttributes],
) -> Callable[..., torch.Tensor | tuple[torch.Tensor, ...]]:
    """Turns a graph into a PyTorch function, with gradients that are derived from the graph.

    The function follows autocast, and survives `torch.compile`, `torch.export` and pickling.

    Args:
        graph: Its device, backend, pins and tuning carry over.
        inputs: All of its inputs, in the order in which the function takes their buffers.
        outputs: The output that the function returns, or several, which it returns as a tuple.
    """
    return _Layer(graph, inputs, outputs)


class _Layer:
    """It holds only plain data, so it can be copied and pickled."""

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[TensorAttributes],
        outputs: TensorAttributes | Sequence[TensorAttributes],
    ) -> None:
        listed = [outputs] if isinstance(outputs, TensorAttributes) else outputs
        frozen, selector = graph._current(), graph._selector()
        self.text = layers.described(frozen, selector, inputs, listed)
        self._output_count = None if isinstance(outputs, TensorAttributes) else len(outputs)
        self._device_type = selector.dispatcher.target.device.type
        specs = [frozen.specs[tensor] for tensor in inputs]
        self._float_types = [s.torch_type if s.data_type in FLOAT_TYPES else None for s in specs]

    def __call__(self, *buffers: torch.Tensor) -> torch.Tensor | tuple[torch.Tensor, ...]:
        if len(buffers) != len(self._float_types):
            raise TypeError(
                f"the function takes {len(self._float_types)} tensors, not {len(buffers)}"
            )
        for position, buffer in enumerate(buffers):
            require_understood(buffer, f"input {position}")
        whole, steps = [gathered(buffer) for buffer in buffers], layers.NO_STEPS
        if self._device_type != "meta" and torch.is_autocast_enabled(self._device_type):
            steps = _AUTOCAST_STEPS[torch.get_autocast_dtype(self._device_type)]
            whole = [
                buffer.to(dtype) if dtype is not None and buffer.is_floating_point() else buffer
                for buffer, dtype in zip(whole, self._float_types, strict=True)
            ]
        results = _call(self.text, steps, whole, [])
        return results[0] if self._output_count is None else tuple(results[: self._output_count])


def _call(
    layer: str, steps: str, buffers: list[torch.Tensor], sizes: list[int]
) -> Sequence[torch.Tensor]:
    """Only a gradient is given `sizes`, since its buffers may not tell them."""
    wanted = [torch.is_grad_enabled() and buffer.requires_grad for buffer in buffers]
    if not (is_eager() and are_plain(buffers)):
        op: Callable[..., Sequence[torch.Tensor]] = torch.ops.hipdnn.graph
        return call_op(op, buffers, layer, steps, buffers, wanted, sizes)
    # Where nothing traces, the op would only cost host time.
    if any(wanted):
        return _apply((layer, steps, wanted, sizes), *buffers)
    return _execute(layer, steps, buffers, wanted, sizes)


@torch.library.custom_op("hipdnn::graph", mutates_args=())
def _graph(
    layer: str, steps: str, buffers: list[torch.Tensor], wanted: list[bool], sizes: list[int]
) -> list[torch.Tensor]:
    refuse_unseen_tangents()
    return _execute(layer, steps, buffers, wanted, sizes)


def _execute(
    layer: str, steps: str, buffers: Sequence[torch.Tensor], wanted: list[bool], sizes: list[int]
) -> list[torch.Tensor]:
    """The outputs, and then what else the gradients of the `wanted` buffers need."""
    built = layers.built(
        layer, steps, tuple(wanted), tuple(sizes or layers.sizes_of(layer, buffers))
    )
    pairs = zip(built.inputs, buffers, strict=True)
    pack = {value.uid: _with_declared_strides(value, buffer) for value, buffer in pairs}
    results = built.plan.execute(pack, None, False)
    # A result of rank 0 is a view, which autograd would not let the user change in place.
    return [results[v.uid].detach() if v.has_rank_0 else results[v.uid] for v in built.outputs]


def _with_declared_strides(value: TensorSpec, buffer: torch.Tensor) -> torch.Tensor:
    """`execute` names any other difference."""
    dims, strides = value.dims, value.strides
    if buffer.stride() == strides or buffer.shape != dims:
        return buffer
    if layout.effective_strides(dims, buffer.stride()) == value.effective_strides:
        return buffer
    require(
        not layout.overlaps_itself(dims, strides),
        f"tensor {value.name!r} has strides {list(buffer.stride())}; "
        f"it was declared as {list(strides)}",
        ErrorCode.INVALID_VARIANT_PACK,
    )
    return buffer.new_empty_strided(dims, strides).copy_(buffer)


@_graph.register_fake
def _fake(
    layer: str, steps: str, buffers: list[torch.Tensor], wanted: list[bool], sizes: list[int]
) -> list[torch.Tensor]:
    """One buffer on the meta device is enough for PyTorch to call this in place of the op."""
    outline = layers.outline(layer, steps, tuple(wanted), sizes or layers.sizes_of(layer, buffers))
    for position, name in outline.on_device.items():
        if buffers[position].device != outline.device:
            found = f"tensor {name!r} is on {buffers[position].device}"
            refuse(
                f"{found}; the graph was built for {outline.device}", ErrorCode.INVALID_VARIANT_PACK
            )
    return [
        torch.empty_strided(dims, strides, dtype=dtype, device=outline.device)
        for dims, strides, dtype in outline.layouts
    ]


def _save(
    ctx: Any,
    inputs: tuple[str, str, list[torch.Tensor], list[bool], list[int]],
    output: list[torch.Tensor],
) -> None:
    ctx.layer, ctx.steps, buffers, ctx.wanted, sizes = inputs
    ctx.sizes = sizes or list(layers.sizes_of(ctx.layer, buffers))
    ctx.of_sizes = None if sizes else []  # PyTorch takes an empty list for one of tensors.
    ctx.needs_gradient = [buffer.requires_grad for buffer in buffers]
    known = [*buffers, *output]
    which = ctx.layer, ctx.steps, tuple(ctx.wanted), tuple(ctx.sizes)
    is_traced = any(isinstance(size, torch.SymInt) for size in ctx.sizes)
    kept = (layers.outline if is_traced else layers.built)(*which).kept
    ctx.save_for_backward(*(known[position] for position in kept))
    # Zeros for an unused output would turn an infinite slope on the way to it into NaN.
    ctx.set_materialize_grads(False)


def _gradients(
    ctx: Any, of_outputs: list[torch.Tensor | None]
) -> tuple[None, None, list[torch.Tensor | None], None, list[None] | None]:
    require(
        all(
            wanted or not needed
            for wanted, needed in zip(ctx.wanted, ctx.needs_gradient, strict=True)
        ),
        "an input needs a gradient that it did not need when this was traced; trace it again",
    )
    used = [gradient is not None for gradient in of_outputs]
    if not any(used):
        return None, None, [None] * len(ctx.wanted), None, ctx.of_sizes
    buffers = [*ctx.saved_tensors, *(one for one in of_outputs if one is not None)]
    found = iter(
        _call(ctx.layer, layers.with_gradient(ctx.steps, ctx.wanted, used), buffers, ctx.sizes)
    )
    return (
        None,
        None,
        [next(found) if is_wanted else None for is_wanted in ctx.wanted],
        None,
        ctx.of_sizes,
    )


_graph.register_autograd(_gradients, setup_context=_save)


class _Eager(torch.autograd.Function):
    """The op's own forward and backward functions, without the op."""

    @staticmethod
    def forward(
        ctx: Any, which: tuple[str, str, list[bool], list[int]], *buffers: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        layer, steps, wanted, sizes = which
        results = _execute(layer, steps, buffers, wanted, sizes)
        _save(ctx, (layer, steps, list(buffers), wanted, sizes), results)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *of_outputs: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        return None, *_gradients(ctx, list(of_outputs))[2]


_apply: Callable[..., Sequence[torch.Tensor]] = quick_apply(_Eager)
