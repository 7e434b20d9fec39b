"""Layers with cuDNN's signatures. Each is a graph with derived gradients, for any count of rows."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch

from hipdnn_py import Graph, MoeGroupedMatmulMode, OffsetKind, Size, Tensor
from hipdnn_py.common.torch_internals import never_compiled
from hipdnn_py.errors import require
from hipdnn_py.pytorch import as_function
from hipdnn_py.pytorch.plans import PLANS_KEPT


class _Operand(NamedTuple):
    port: str
    dtype: torch.dtype
    dims: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    rows: str = ""  # With this name of a size, it is `[1, rows, *dims]`.


def rms_norm(
    input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, eps: float = 1e-5
) -> torch.Tensor:
    """An RMS norm over the last axis."""
    return _by_rows(_norm, ("rmsnorm", eps), input, scale=weight, bias=bias)


def layer_norm(
    input: torch.Tensor,
    normalized_shape: Sequence[int],
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    eps: float = 1e-5,
) -> torch.Tensor:
    """As PyTorch's function of this name."""
    shape = tuple(normalized_shape)
    require(
        shape and input.shape[-len(shape) :] == shape,
        f"input has dims {list(input.shape)}, which do not end in {list(shape)}",
    )
    scale, shift = (None if one is None else one.flatten() for one in (weight, bias))
    rows = input.flatten(-len(shape))
    return _by_rows(_norm, ("layernorm", eps), rows, scale=scale, bias=shift).view(input.shape)


def swiglu_mlp(
    x: torch.Tensor, Wg: torch.Tensor, Wu: torch.Tensor, Wd: torch.Tensor
) -> torch.Tensor:
    """`(silu(x @ Wg.T) * (x @ Wu.T)) @ Wd.T`, from the weights of three linear layers."""
    return _by_rows(_gated_layer, (), x, gate=Wg, up=Wu, down=Wd)


def moe_grouped_matmul(
    token: torch.Tensor,
    weight: torch.Tensor,
    first_token_offset: torch.Tensor,
    token_index: torch.Tensor | None = None,
    token_ks: torch.Tensor | None = None,
    mode: str = "none",
    top_k: int = 1,
) -> torch.Tensor:
    """As `hipdnn_py.Graph.moe_grouped_matmul`. An extra offset is the last expert's end."""
    require(
        mode in ("none", "gather", "scatter"), f"mode is {mode!r}; it is none, gather or scatter"
    )
    has_end = len(first_token_offset) == len(weight) + 1
    kind = OffsetKind.BOUNDS if has_end else OffsetKind.STARTS
    options = MoeGroupedMatmulMode[mode.upper()], top_k, kind
    tensors = {"token": token, "weight": weight, "first_token_offset": first_token_offset}
    sizes = {
        "token": "tokens" if mode == "gather" else "rows",
        "token_index": "rows",
        "token_ks": "rows",
    }
    return _call(_experts, options, sizes, **tensors, token_index=token_index, token_ks=token_ks)


def _norm(graph: Graph, method: str, epsilon: float, **tensors: Tensor) -> Tensor:
    y: Tensor = getattr(graph, method)(**tensors, epsilon=epsilon, normalized_dim_count=1)[0]
    return y


def _gated_layer(graph: Graph, *, x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return (graph.silu(x @ gate.mT) * (x @ up.mT)) @ down.mT


def _experts(
    graph: Graph, mode: MoeGroupedMatmulMode, top_k: int, kind: OffsetKind, **tensors: Tensor
) -> Tensor:
    return graph.moe_grouped_matmul(**tensors, mode=mode, top_k=top_k, offset_kind=kind)  # type: ignore[arg-type]


def _by_rows(
    declare: Callable[..., Tensor],
    options: tuple[object, ...],
    x: torch.Tensor,
    **parameters: torch.Tensor | None,
) -> torch.Tensor:
    rows = x.reshape(1, x.shape[:-1].numel(), x.shape[-1])
    y = _call(declare, options, {"x": "rows"}, x=rows, **parameters)
    return y.view(*x.shape[:-1], y.shape[-1])


@never_compiled  # Dynamo cannot follow the making of a graph.
def _call(
    declare: Callable[..., Tensor],
    options: tuple[object, ...],
    sizes: Mapping[str, str],
    **tensors: torch.Tensor | None,
) -> torch.Tensor:
    """`sizes` names the count of rows of each tensor that is `[1, rows, width]`."""
    present = {port: one for port, one in tensors.items() if one is not None}
    operands = tuple(
        _Operand(port, one.dtype, one.shape[2:], rows=sizes[port])
        if port in sizes
        else _Operand(port, one.dtype, one.shape, one.stride())
        for port, one in present.items()
    )
    buffers = [*present.values()]
    return _layer(declare, options, buffers[0].device, operands)(*buffers)


@functools.lru_cache(PLANS_KEPT)
def _layer(
    declare: Callable[..., Tensor],
    options: tuple[object, ...],
    device: torch.device,
    operands: tuple[_Operand, ...],
) -> Callable[..., torch.Tensor]:
    graph, tensors = Graph(io_data_type=operands[0].dtype), {}
    for port, dtype, dims, strides, rows in operands:
        dims = (1, Size(rows), *dims) if rows else dims
        tensors[port] = graph.tensor(dims, strides, dtype, name=port)
    result = declare(graph, *options, **tensors).set_output(True)
    graph.create_execution_plans(device)
    return as_function(graph, [*tensors.values()], result)
