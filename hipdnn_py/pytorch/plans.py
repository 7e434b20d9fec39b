"""Attention's two passes on torch tensors, through a cache of built graphs."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from hipdnn_py import Graph
from hipdnn_py.errors import require
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.recording import replay
from hipdnn_py.tensor import TensorAttributes

PLANS_KEPT = 1024


class Inputs(NamedTuple):
    """By the names of their ports. The first five have gradients."""

    q: torch.Tensor
    k: torch.Tensor
    v: torch.Tensor
    bias: torch.Tensor | None = None
    sink_token: torch.Tensor | None = None
    alibi_slopes: torch.Tensor | None = None
    seed: torch.Tensor | None = None
    cu_seq_len_q: torch.Tensor | None = None
    cu_seq_len_kv: torch.Tensor | None = None


class Options(NamedTuple):
    scale: float | None = None
    left: int = -1
    right: int = -1
    bottom_right: bool = False
    alibi: bool = False
    dropout: float = 0.0
    program: str = ""  # These two, and the tensors that it reads, are a recorded score modifier.
    numbers: Sequence[Any] = ()


_DIFFERENTIABLE = Inputs._fields[:5]
_OF_BACKWARD = ("o", "stats", "do", "dstats")
Tensors = Sequence[torch.Tensor | None]
Run = Callable[[Tensors], Sequence[torch.Tensor]]


def new_like(like: torch.Tensor, columns: int) -> torch.Tensor:
    """BSHD if `like` is, and else BHSD."""
    dims = *like.shape[:3], columns
    return like.new_empty_strided(dims, _strides(dims, like.stride()))


def _strides(dims: Sequence[int], like: Sequence[int]) -> tuple[int, ...]:
    _, heads, rows, columns = dims
    if like[1] < like[2]:
        return rows * heads * columns, columns, heads * columns, 1
    return heads * rows * columns, rows * columns, columns, 1


def new_results(q: torch.Tensor, v: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return new_like(q, v.shape[3]), q.new_empty((*q.shape[:3], 1), dtype=_stats_type(q.dtype))


def _stats_type(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


def new_gradients(inputs: Tensors, wanted: Sequence[bool]) -> list[torch.Tensor]:
    """Of Q, K and V, and then of the bias and the sinks if they are `wanted`."""
    given: Any = inputs
    others = [t.new_empty(t.shape) for t, is_on in zip(given[3:5], wanted, strict=True) if is_on]
    return [*(new_like(tensor, tensor.shape[3]) for tensor in given[:3]), *others]


def forward(tensors: Tensors, options: Options, with_stats: bool = True) -> Sequence[torch.Tensor]:
    """`tensors` are the inputs, and then those that the score modifier reads."""
    return planned(_key(tensors), options, with_stats)(tensors)


def backward(
    tensors: Tensors, options: Options, results: Tensors, wanted: Sequence[bool]
) -> Sequence[torch.Tensor]:
    """`results` are O, the stats, and their gradients."""
    o, stats, do, dstats = results
    if do is not None and do.stride(3) != 1:  # As from a sum. The fast kernels need dense rows.
        do = do.contiguous()
    tensors = [*tensors, o, stats, do, dstats]
    how = *wanted, torch.are_deterministic_algorithms_enabled()
    return planned(_key(tensors), options, how)(tensors)


def _key(tensors: Tensors) -> tuple[Any, ...]:
    return tuple([t if t is None else described(t) for t in tensors])


def described(t: torch.Tensor) -> tuple[Any, ...]:
    return t.shape, t.stride(), t.dtype, t.device, t.data_ptr() % FULL_ALIGNMENT


@functools.lru_cache(PLANS_KEPT)
def planned(key: tuple[Any, ...], options: Options, how: bool | tuple[bool, ...]) -> Run:
    """`how` says if there are stats, or else if there are dBias, dSink and determinism."""
    devices = {str(tensor[3]) for tensor in key if tensor}
    require(len(devices) == 1, f"the tensors are on {sorted(devices)}; use one device")
    if 0 in (*key[0][0][:3], key[1][0][2], key[2][0][3]):
        return functools.partial(_of_no_scores, how)
    declared = [tensor and _declared(*tensor) for tensor in key]
    ports: dict[str, Any] = dict(zip(Inputs._fields, declared, strict=False))
    captured = declared[len(ports) : None if isinstance(how, bool) else -len(_OF_BACKWARD)]
    q, v, graph = ports["q"], ports["v"], Graph()
    for port, tensor in ports.items():
        if tensor:
            tensor.set_name(port)
    keywords = ports | _keywords(options, captured)
    if isinstance(how, bool):
        o = _result_like(q, v.dim[3])
        stats = Graph.tensor([*q.dim[:3], 1], data_type=_stats_type(key[0][2])) if how else None
        graph.sdpa(**keywords, o=o, stats=stats)
        results = [o, stats] if stats else [o]
    else:
        gradients: dict[str, Any] = {
            f"d{port}": _result_like(ports[port], ports[port].dim[3]) for port in "qkv"
        }
        for port, is_wanted in zip(_DIFFERENTIABLE[3:], how, strict=False):
            if is_wanted:
                gradients[f"d{port}"] = Graph.tensor(ports[port].dim, None, ports[port].data_type)
        keywords |= dict(zip(_OF_BACKWARD, declared[-len(_OF_BACKWARD) :], strict=True))
        graph.sdpa_backward(**keywords, **gradients, deterministic_algorithm=how[-1])
        results = list(gradients.values())
    graph.build()
    return graph._built().unchecked(declared, results)


def _of_no_scores(how: bool | tuple[bool, ...], tensors: Any) -> list[torch.Tensor]:
    if not isinstance(how, bool):
        gradients = [gradient.zero_() for gradient in new_gradients(tensors, how[:2])]
        if how[1] and (dstats := tensors[-1]) is not None:  # The stats are the sinks themselves.
            gradients[-1] += dstats.sum((0, 2), keepdim=True)
        return gradients
    o, stats = new_results(tensors[0], tensors[2])
    sink = Inputs(*tensors[: len(Inputs._fields)]).sink_token
    return [o.zero_(), stats.fill_(-math.inf) if sink is None else stats.copy_(sink)][: 1 + how]


def _declared(
    dims: Sequence[int], strides: Sequence[int], dtype: Any, device: torch.device, past: int
) -> TensorAttributes:
    alignment = math.gcd(past, FULL_ALIGNMENT)
    return TensorAttributes(
        dim=dims or [1], stride=strides or [1], data_type=dtype, device=device, alignment=alignment
    )


def _result_like(like: TensorAttributes, columns: int) -> TensorAttributes:
    dims = [*like.dim[:3], columns]
    return Graph.tensor(dims, _strides(dims, like.stride), like.data_type)


def _keywords(options: Options, captured: Sequence[TensorAttributes]) -> dict[str, Any]:
    keywords: dict[str, Any] = {
        "attn_scale": options.scale,
        "window": (options.left, options.right),
        "diagonal_alignment": DiagonalAlignment(int(options.bottom_right)),
        "alibi_mask": options.alibi,
    }
    if options.dropout:
        keywords |= {"dropout_probability": options.dropout, "offset": 0}
    if options.program:
        keywords["score_mod"] = functools.partial(
            replay, options.program, options.numbers, captured
        )
    return keywords
