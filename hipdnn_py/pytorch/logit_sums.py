"""The custom op under `linear_cross_entropy`: three sums over each token's logits.

They are the logarithm of the sum of the exponentials, the logit at the label, and the sum weighted
by class. The forward pass takes some tokens at a time. The backward pass takes some classes at a
time, so that it writes each row of the weight's gradient once, with one rounding.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from hipdnn_py import Graph, ReductionMode, Tensor
from hipdnn_py.pytorch.forward_mode import refuse_unseen_tangents
from hipdnn_py.pytorch.plans import PLANS_KEPT

CHUNK_BYTES = 2**28  # Of logits. Smaller products leave part of a large GPU idle at their ends.
_WHOLE_TILES = 256  # A chunk that has more rows or columns has a multiple of this.

Tensors = Mapping[str, Tensor]
Declare = Callable[[Graph, Tensors], Tensors]  # From the inputs to the results, by name.
ThreeTensors = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


class _Described(NamedTuple):
    name: str
    dims: torch.Size
    strides: tuple[int, ...]
    dtype: torch.dtype


def _logits(t: Tensors) -> Tensor:
    product = t["x"] @ t["matrix"].mT
    return product + t["bias"] if "bias" in t else product


def _is_label(graph: Graph, t: Tensors, logits: Tensor) -> Tensor:
    return graph.cmp_eq(graph.gen_index(logits, 1).set_data_type(torch.int32), t["labels"])


def _sums(graph: Graph, t: Tensors) -> Tensors:
    def sum_of(terms: Tensor) -> Tensor:
        return graph.reduction(terms, mode=ReductionMode.ADD, axis=1)

    logits = _logits(t)
    largest = graph.reduction(logits, mode=ReductionMode.MAX, axis=1)
    results = {
        "log_total": graph.log(sum_of(graph.exp(logits - largest))) + largest,
        "at_label": sum_of(graph.binary_select(logits, 0.0, _is_label(graph, t, logits))),
    }
    if "weighted_sum" in t:
        results["weighted_sum"] = sum_of(logits * t["weight"] if "weight" in t else logits)
    return results


def _gradients(graph: Graph, t: Tensors) -> Tensors:
    logits = _logits(t)
    dlogits = graph.exp(logits - t["log_total"]) * t["dlog_total"]
    dlogits += graph.binary_select(t["dat_label"], 0.0, _is_label(graph, t, logits))
    if "dweighted_sum" in t:
        dlogits += t["dweighted_sum"] * t["weight"] if "weight" in t else t["dweighted_sum"]
    rounded = graph.identity(dlogits).set_data_type(t["x"].data_type)
    results = {}
    if "dx" in t:
        results["dx"] = t["dx_so_far"] + rounded @ t["matrix"]
    if "dmatrix" in t:
        results["dmatrix"] = rounded.mT @ t["x"]
    if "dbias" in t:
        results["dbias"] = graph.reduction(rounded, mode=ReductionMode.ADD, axis=0)
    return results


@functools.lru_cache(PLANS_KEPT)
def built(declare: Declare, device: torch.device, buffers: tuple[_Described, ...]) -> Graph:
    """`buffers` describes x, the other inputs, and the results. Only those results are computed."""
    dtype = _sum_type(buffers[0].dtype)
    graph = Graph(intermediate_data_type=dtype, compute_data_type=dtype)
    tensors = {b.name: graph.tensor(b.dims, b.strides, b.dtype, name=b.name) for b in buffers}
    for name, result in declare(graph, tensors).items():
        like = tensors[name]
        result.set_output(True).set_name(name).set_data_type(like.data_type).set_stride(like.stride)
    graph.build(device)
    return graph


def _run(declare: Declare, x: torch.Tensor, **others: torch.Tensor | None) -> None:
    present = {"x": x} | {name: buffer for name, buffer in others.items() if buffer is not None}
    described = (_Described(name, b.shape, b.stride(), b.dtype) for name, b in present.items())
    graph = built(declare, x.device, tuple(described))
    graph.execute(present)


def _sum_type(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


def _chunks(count: int, bytes_each: int) -> Iterator[slice]:
    size = max(CHUNK_BYTES // bytes_each, 1)
    size -= size % _WHOLE_TILES if size > _WHOLE_TILES else 0
    return (slice(first, first + size) for first in range(0, count, size))


def _new_sums(x: torch.Tensor, *_: object) -> ThreeTensors:
    first, second, third = (x.new_zeros(x.shape[0], dtype=_sum_type(x.dtype)) for _ in range(3))
    return first, second, third


@torch.library.custom_op("hipdnn::logit_sums", mutates_args=())
def _forward(
    x: torch.Tensor,
    matrix: torch.Tensor,
    bias: torch.Tensor | None,
    labels: torch.Tensor,
    weight: torch.Tensor | None,
    with_weighted_sum: bool,
) -> ThreeTensors:
    refuse_unseen_tangents()
    log_total, at_label, weighted_sum = sums = _new_sums(x)
    for tokens in _chunks(len(x), len(matrix) * log_total.itemsize):
        _run(
            _sums,
            x=x[tokens],
            matrix=matrix,
            bias=bias,
            labels=labels[tokens, None],
            weight=weight,
            log_total=log_total[tokens, None],
            at_label=at_label[tokens, None],
            weighted_sum=weighted_sum[tokens, None] if with_weighted_sum else None,
        )
    return sums


def _new_gradients(
    x: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor | None, wanted: list[bool]
) -> ThreeTensors:
    """Those of x, the matrix and the bias. One that is not wanted is empty."""
    return (
        x.new_zeros(x.shape if wanted[0] else [0], dtype=_sum_type(x.dtype)),
        matrix.new_zeros(matrix.shape if wanted[1] else [0]),
        bias.new_zeros(bias.shape) if bias is not None and wanted[2] else x.new_zeros(0),
    )


@torch.library.custom_op("hipdnn::logit_sums_backward", mutates_args=())
def _backward(
    x: torch.Tensor,
    matrix: torch.Tensor,
    bias: torch.Tensor | None,
    labels: torch.Tensor,
    weight: torch.Tensor | None,
    log_total: torch.Tensor,
    dsums: list[torch.Tensor],
    wanted: list[bool],
) -> ThreeTensors:
    """`dsums` has the gradients of the sums that were computed."""
    dx, dmatrix, dbias = gradients = _new_gradients(x, matrix, bias, wanted)
    if not len(x):
        return gradients
    names = ("dlog_total", "dat_label", "dweighted_sum")
    by_token = {name: one.contiguous()[:, None] for name, one in zip(names, dsums, strict=False)}
    for classes in _chunks(len(matrix), len(x) * x.itemsize):
        _run(
            _gradients,
            x=x,
            matrix=matrix[classes],
            bias=None if bias is None else bias[classes],
            labels=labels[:, None] - classes.start,
            weight=None if weight is None else weight[classes],
            log_total=log_total[:, None],
            dx_so_far=dx if wanted[0] else None,
            dx=dx if wanted[0] else None,
            dmatrix=dmatrix[classes] if wanted[1] else None,
            dbias=dbias[None, classes] if wanted[2] else None,
            **by_token,
        )
    return gradients


def _save(ctx: Any, inputs: tuple[Any, ...], output: ThreeTensors) -> None:
    *operands, ctx.with_weighted_sum = inputs
    ctx.save_for_backward(*operands, output[0])


def _differentiate(ctx: Any, *dsums: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    operands, wanted = ctx.saved_tensors, list(ctx.needs_input_grad[:3])
    found = _backward(*operands, list(dsums if ctx.with_weighted_sum else dsums[:2]), wanted)
    found = found[0].to(operands[0].dtype), *found[1:]
    gradients = (one if is_wanted else None for one, is_wanted in zip(found, wanted, strict=True))
    return *gradients, None, None, None


_forward.register_fake(_new_sums)
_backward.register_fake(lambda x, matrix, bias, *rest: _new_gradients(x, matrix, bias, rest[-1]))
_forward.register_autograd(_differentiate, setup_context=_save)
