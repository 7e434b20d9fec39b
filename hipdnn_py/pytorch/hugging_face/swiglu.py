"""The usual gate of a layer of experts, times each row's routing weight, as one kernel a pass."""

import functools
import math
from typing import Any

import torch
from torch.nn import functional

from hipdnn_py import Graph, Size
from hipdnn_py.common.torch_internals import is_eager
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.pytorch.operands import are_plain
from hipdnn_py.pytorch.plans import PLANS_KEPT


def weighted_swiglu(projected: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """`projected` has the gate's columns and then those of `up`. `weights` is `[rows, 1]`."""
    if not _can_fuse(projected, weights):
        return _unfused(projected, weights)
    return _Fused.apply(projected, weights)  # type: ignore[no-untyped-call, no-any-return]


def _can_fuse(*tensors: torch.Tensor) -> bool:
    """A tracer fuses the plain ops itself."""
    return is_eager() and are_plain(tensors) and all(one.is_contiguous() for one in tensors)


def _unfused(projected: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    gate, up = projected.chunk(2, 1)
    return (functional.silu(gate) * up * weights).to(projected.dtype)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, projected: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(projected, weights)
        result = projected.new_empty(len(projected), projected.shape[1] // 2)
        _run(projected, weights, result=result)
        return result

    @staticmethod
    def backward(context: Any, dresult: torch.Tensor) -> tuple[torch.Tensor, ...]:
        projected, weights = context.saved_tensors
        if torch.is_grad_enabled() or not _can_fuse(dresult):
            return torch.func.vjp(_unfused, projected, weights)[1](dresult)  # type: ignore[no-any-return]
        dprojected, dweights = torch.empty_like(projected), torch.empty_like(weights)
        # The kernel writes both halves where they belong, which spares a concatenation.
        dgate, dup = dprojected.chunk(2, 1)
        _run(projected, weights, dresult=dresult, dgate=dgate, dup=dup, dweights=dweights)
        return dprojected, dweights


def _run(projected: torch.Tensor, weights: torch.Tensor, **others: torch.Tensor) -> None:
    gate, up = projected.detach().chunk(2, 1)
    kinds = projected.device, projected.dtype, weights.dtype
    graph = _built(*kinds, gate.shape[1], is_backward="dresult" in others)
    graph.execute({"gate": gate, "up": up, "weights": weights.detach(), **others})


@functools.lru_cache(PLANS_KEPT)
def _built(
    device: torch.device,
    dtype: torch.dtype,
    weights_type: torch.dtype,
    width: int,
    is_backward: bool,
) -> Graph:
    graph, rows = Graph(io_data_type=dtype), Size("rows")
    gate, up = (graph.tensor([rows, width], [2 * width, 1], name=name) for name in ("gate", "up"))
    # The second half starts at an aligned address only if the first one ends at one.
    up.alignment = math.gcd(width * dtype.itemsize, FULL_ALIGNMENT)
    weights = graph.tensor([rows, 1], data_type=weights_type, name="weights")
    result = graph.silu(gate) * up * weights
    if is_backward:
        inputs, dresult = [gate, up, weights], graph.tensor([rows, width], name="dresult")
        gradients = graph.gradients([result], inputs, [dresult])
        for tensor, gradient in zip(inputs, gradients, strict=True):
            gradient.set_name(f"d{tensor.name}").set_output(True).set_stride(tensor.stride)
            gradient.set_data_type(tensor.data_type).alignment = tensor.alignment
    else:
        result.set_name("result").set_output(True).set_data_type(dtype).set_stride([width, 1])
    graph.build(device)
    return graph
