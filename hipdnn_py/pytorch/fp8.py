"""Attention on FP8 copies of its operands, with the scaling done for the caller."""

import functools
import math
from typing import Any, NamedTuple

import torch

from hipdnn_py import Graph, ReductionMode, Size, Tensor
from hipdnn_py.common.torch_internals import never_compiled
from hipdnn_py.dtypes import LARGEST, DataType
from hipdnn_py.errors import require
from hipdnn_py.pytorch.operands import autocast, require_understood
from hipdnn_py.pytorch.plans import PLANS_KEPT

_FP8 = DataType.FP8_E4M3
_SMALLEST_AMAX = 2.0**-40  # A tensor of zeros needs a factor too, and two must not underflow.
_SAVED = ("q8", "k8", "v8", "descale_q", "descale_k", "descale_v", "o", "stats")


class _Kind(NamedTuple):
    """All that a graph depends on."""

    heads: int
    key_heads: int
    head_dim: int
    value_dim: int
    dtype: torch.dtype
    device: torch.device
    is_causal: bool
    scale: float | None


@never_compiled  # Dynamo cannot follow the making of a graph.
def fp8_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    is_causal: bool = False,
    scale: float | None = None,
) -> torch.Tensor:
    """Attention with Q, K and V rounded to `FP8_E4M3`, each with one factor from its own amax.

    It keeps only the rounded values, and its backward pass is the 16-bit one on those.

    Args:
        query: `[batch, heads, queries, head dim]`. The result has its type.
        key: `[batch, heads, keys, head dim]`. Its heads must divide those of the query.
        value: `[batch, heads, keys, value dim]`.
        is_causal: Whether to hide the keys after the diagonal, which starts at the top left.
        scale: The factor of the scores. It defaults to `1 / sqrt(head dim)`.
    """
    for name, tensor in (("query", query), ("key", key), ("value", value)):
        require_understood(tensor, name)
        require(tensor.dim() == 4, f"{name} has {tensor.dim()} dims; it must have 4")
    q, k, v = autocast(query, key, value)
    kind = _Kind(
        q.shape[1], k.shape[1], k.shape[3], v.shape[3], q.dtype, q.device, is_causal, scale
    )
    return _Fp8Attention.apply(kind, q, k, v)  # type: ignore[no-any-return, no-untyped-call]


class _Fp8Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kind: _Kind, *operands: torch.Tensor) -> torch.Tensor:
        pack = {port: _by_token(one) for port, one in zip("qkv", operands, strict=True)}
        results = {one.name: buffer for one, buffer in built(kind, False).execute(pack).items()}
        ctx.kind = kind
        ctx.save_for_backward(*(results[name] for name in _SAVED))
        return results["o"]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, do: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        pack = dict(zip(_SAVED, ctx.saved_tensors, strict=True), do=_by_token(do))
        results = {one.name: buffer for one, buffer in built(ctx.kind, True).execute(pack).items()}
        return None, results["dq"], results["dk"], results["dv"]


def _by_token(tensor: torch.Tensor) -> torch.Tensor:
    """With each token's heads side by side, as projections give them."""
    return tensor.transpose(1, 2).contiguous().transpose(1, 2)


@functools.lru_cache(PLANS_KEPT)
def built(kind: _Kind, is_backward: bool) -> Graph:
    """One function declares both passes, so that they agree on what is saved."""
    graph, batch = Graph(io_data_type=kind.dtype), Size("batch")
    shapes = {
        "q": (kind.heads, Size("queries"), kind.head_dim),
        "k": (kind.key_heads, Size("keys"), kind.head_dim),
        "v": (kind.key_heads, Size("keys"), kind.value_dim),
        "o": (kind.heads, Size("queries"), kind.value_dim),
    }

    def like(port: str, name: str, data_type: DataType | None = None) -> Tensor:
        heads, rows, width = shapes[port]
        strides = [rows * heads * width, width, heads * width, 1]
        return graph.tensor([batch, heads, rows, width], strides, data_type, name=name)

    narrow = {port: like(port, f"{port}8", _FP8) for port in "qkv"}
    descales = {
        port: graph.tensor([1] * 4, None, DataType.FLOAT, name=f"descale_{port}") for port in "qkv"
    }
    stats = graph.tensor([batch, *shapes["o"][:2], 1], None, DataType.FLOAT, name="stats")
    arguments: dict[str, Any] = {"o": like("o", "o"), "stats": stats}
    arguments |= {"causal_mask": kind.is_causal, "attn_scale": kind.scale}
    for port in "qkv":
        if is_backward:
            arguments[port] = (narrow[port] * descales[port]).set_data_type(kind.dtype)
            arguments[f"d{port}"] = like(port, f"d{port}")
        else:
            _quantize(graph, like(port, port), narrow[port], descales[port])
            arguments |= {port: narrow[port], f"descale_{port}": descales[port]}
    if is_backward:
        graph.sdpa_backward(do=like("o", "do"), **arguments)
    else:
        graph.sdpa(**arguments)
    graph.build(kind.device)
    return graph


def _quantize(graph: Graph, wide: Tensor, narrow: Tensor, descale: Tensor) -> None:
    """The factor is a power of two, so that the backward pass can widen the values exactly."""
    amax = graph.max(graph.reduction(wide, mode=ReductionMode.AMAX, axis=range(4)), _SMALLEST_AMAX)
    exponent = graph.ceil(graph.log(amax / LARGEST[_FP8]) / math.log(2))
    graph.pow(2.0, exponent, output_0=descale)
    graph.div(wide, descale, output_0=narrow)
