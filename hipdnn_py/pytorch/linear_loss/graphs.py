"""The graphs that each take one chunk of the logits. Their tensors go by name.

The loss follows from three *sums* over each token's logits: the logarithm of the sum of the
exponentials, the logit at the label, and the sum weighted by class.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import torch

from hipdnn_py import Graph, ReductionMode, Tensor
from hipdnn_py.pytorch.plans import PLANS_KEPT

CHUNK_BYTES = 2**29  # Of logits. Smaller products leave part of a large GPU idle at their ends.
SUMS = ("log_total", "at_label", "weighted_sum")
_WHOLE_TILES = 256  # A chunk that has more rows or columns has a multiple of this.

Tensors = Mapping[str, Tensor]
Declare = Callable[[Graph, Tensors], Tensors]  # From the inputs to the results.


class _Described(NamedTuple):
    name: str
    dims: torch.Size
    strides: tuple[int, ...]
    dtype: torch.dtype


def sum_type(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


def chunks(count: int, bytes_each: int) -> Iterator[slice]:
    size = max(CHUNK_BYTES // bytes_each, 1)
    size -= size % _WHOLE_TILES if size > _WHOLE_TILES else 0
    return (slice(first, first + size) for first in range(0, count, size))


def run(declare: Declare, **buffers: torch.Tensor | None) -> None:
    """Only the results that have a buffer are computed. The first buffer gives the precision."""
    present = {name: buffer for name, buffer in buffers.items() if buffer is not None}
    described = [_Described(name, b.shape, b.stride(), b.dtype) for name, b in present.items()]
    built(declare, next(iter(present.values())).device, tuple(described)).execute(present)


@functools.lru_cache(PLANS_KEPT)
def built(declare: Declare, device: torch.device, buffers: tuple[_Described, ...]) -> Graph:
    dtype = sum_type(buffers[0].dtype)
    graph = Graph(intermediate_data_type=dtype, compute_data_type=dtype)
    tensors = {b.name: graph.tensor(b.dims, b.strides, b.dtype, name=b.name) for b in buffers}
    for name, result in declare(graph, tensors).items():
        like = tensors[name]
        result.set_output(True).set_name(name).set_data_type(like.data_type).set_stride(like.stride)
    graph.build(device)
    return graph


def logits(graph: Graph, t: Tensors) -> Tensors:
    product = t["x"] @ t["matrix"].mT
    return {"logits": product + t["bias"] if "bias" in t else product}


def sums(graph: Graph, t: Tensors) -> Tensors:
    return _sums(graph, {**t, **logits(graph, t)})


def sums_and_dlogits(graph: Graph, t: Tensors) -> Tensors:
    found = _sums(graph, t)
    return {**found, "dlogits": _dlogits(graph, {**t, **found})}


def gradients(graph: Graph, t: Tensors) -> Tensors:
    dlogits = _dlogits(graph, {**t, **logits(graph, t)}).set_data_type(t["x"].data_type)
    return gradients_from_dlogits(graph, {**t, "dlogits": dlogits})


def gradients_from_dlogits(graph: Graph, t: Tensors) -> Tensors:
    """A gradient is added to what it was so far, if that is given."""
    results = {}
    if "dx" in t:
        results["dx"] = t["dlogits"] @ t["matrix"]
    if "dmatrix" in t:
        results["dmatrix"] = t["dlogits"].mT @ t["x"]
    if "dbias" in t:
        results["dbias"] = graph.reduction(t["dlogits"], mode=ReductionMode.ADD, axis=0)
    return {
        name: result + t[f"{name}_so_far"] if f"{name}_so_far" in t else result
        for name, result in results.items()
    }


def scaled(graph: Graph, t: Tensors) -> Tensors:
    return {"scaled": t["gradient"] * t["factor"]}


def _is_label(graph: Graph, t: Tensors) -> Tensor:
    return graph.cmp_eq(graph.gen_index(t["logits"], 1).set_data_type(torch.int32), t["labels"])


def _sums(graph: Graph, t: Tensors) -> Tensors:
    def sum_of(terms: Tensor) -> Tensor:
        return graph.reduction(terms, mode=ReductionMode.ADD, axis=1)

    x = t["logits"]
    largest = graph.reduction(x, mode=ReductionMode.MAX, axis=1)
    results = {
        "log_total": graph.log(sum_of(graph.exp(x - largest))) + largest,
        "at_label": sum_of(graph.binary_select(x, 0.0, _is_label(graph, t))),
    }
    if "weighted_sum" in t:
        results["weighted_sum"] = sum_of(x * t["weight"] if "weight" in t else x)
    return results


def _dlogits(graph: Graph, t: Tensors) -> Tensor:
    dlogits = graph.exp(t["logits"] - t["log_total"]) * t["dlog_total"]
    dlogits += graph.binary_select(t["dat_label"], 0.0, _is_label(graph, t))
    if "dweighted_sum" in t:
        dlogits += t["dweighted_sum"] * t["weight"] if "weight" in t else t["dweighted_sum"]
    return dlogits
