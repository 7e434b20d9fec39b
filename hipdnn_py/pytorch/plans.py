"""Attention's two passes on torch tensors, through a cache of built graphs."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.recording import replay
from hipdnn_py.runtime.pack import BoundBuffers
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.tensor import TensorAttributes, tensor_like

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
    numbers: Sequence[float] = ()


Tensors = Sequence[torch.Tensor | None]
Run = Callable[[Tensors], Sequence[torch.Tensor]]
# All that a plan depends on: dims, strides, type, device, and the bytes past a full alignment.
Description = tuple[torch.Size, tuple[int, ...], torch.dtype, torch.device, int]

WITHOUT_STATS, WITH_STATS = ("o",), ("o", "stats")
_OPTIONAL_GRADIENTS = ("dbias", "dsink_token")
_BACKWARD_INPUTS = ("o", "stats", "do", "dstats")


def gradient_ports(wanted: Sequence[bool]) -> tuple[str, ...]:
    """Those of Q, K and V, and then of the bias and the sinks if they are `wanted`."""
    return ("dq", "dk", "dv", *itertools.compress(_OPTIONAL_GRADIENTS, wanted))


def new_outputs(tensors: Tensors, ports: Sequence[str]) -> list[torch.Tensor]:
    """A buffer for each of these ports. Those with a head dim are BSHD if their operand is."""
    inputs, outputs = Inputs._make(tensors[: len(Inputs._fields)]), []
    for port in ports:
        like = inputs.q if port in WITH_STATS else getattr(inputs, port.removeprefix("d"))
        if port in _OPTIONAL_GRADIENTS:
            outputs.append(like.new_empty(like.shape))
        elif port == "stats":
            dtype = torch.promote_types(like.dtype, torch.float32)
            outputs.append(like.new_empty((*like.shape[:3], 1), dtype=dtype))
        else:
            batch, heads, rows, _ = like.shape
            columns = (inputs.v if port == "o" else like).shape[3]
            strides = heads * rows * columns, rows * columns, columns, 1
            if like.stride(1) < like.stride(2):
                strides = rows * heads * columns, columns, heads * columns, 1
            outputs.append(like.new_empty_strided((batch, heads, rows, columns), strides))
    return outputs


def forward(tensors: Tensors, options: Options, with_stats: bool = True) -> Sequence[torch.Tensor]:
    """`tensors` are the inputs, and then those that the score modifier reads."""
    return planned(_key(tensors), options, WITH_STATS if with_stats else WITHOUT_STATS)(tensors)


def backward(
    tensors: Tensors, options: Options, results: Tensors, wanted: Sequence[bool]
) -> Sequence[torch.Tensor]:
    """`results` are O, the stats, and their gradients."""
    o, stats, do, dstats = results
    if do is not None and do.stride(3) != 1:  # As from a sum. The fast kernels need dense rows.
        do = do.contiguous()
    tensors = [*tensors, o, stats, do, dstats]
    is_deterministic = torch.are_deterministic_algorithms_enabled()
    return planned(_key(tensors), options, gradient_ports(wanted), is_deterministic)(tensors)


def _key(tensors: Tensors) -> tuple[Description | None, ...]:
    return tuple([t if t is None else described(t) for t in tensors])


def described(t: torch.Tensor) -> Description:
    return t.shape, t.stride(), t.dtype, t.device, t.data_ptr() % FULL_ALIGNMENT


@functools.lru_cache(PLANS_KEPT)
def planned(
    key: tuple[Description | None, ...],
    options: Options,
    outputs: tuple[str, ...],
    is_deterministic: bool = False,
) -> Run:
    """What computes these output ports, from tensors that the key describes."""
    devices = {str(device) for _, _, _, device, _ in filter(None, key)}
    require(len(devices) == 1, f"the tensors are on {sorted(devices)}; use one device")
    models = [description and _model(*description) for description in key]
    inputs = Inputs._make(models[: len(Inputs._fields)])
    (batch, heads, queries, _), keys = inputs.q.shape, inputs.k.shape[2]
    if 0 in (batch, heads, queries, keys, inputs.v.shape[3]):
        return functools.partial(_without_scores, outputs)

    declared = [description and _declared(*description) for description in key]
    ports = dict(zip(Inputs._fields, declared, strict=False))
    captured = declared[len(ports) :]
    for port, tensor in ports.items():
        if tensor is not None:
            tensor.name = port
    graph, results = Graph(), [*map(tensor_like, new_outputs(models, outputs))]
    keywords: dict[str, object] = {**ports, **dict(zip(outputs, results, strict=True))}
    if "o" in outputs:
        method = "sdpa"
    else:
        captured, last = captured[: -len(_BACKWARD_INPUTS)], captured[-len(_BACKWARD_INPUTS) :]
        keywords |= dict(zip(_BACKWARD_INPUTS, last, strict=True))
        keywords["deterministic_algorithm"], method = is_deterministic, "sdpa_backward"
    getattr(graph, method)(**keywords, **_keywords(options, [*filter(None, captured)]))
    graph.build()
    return _launcher(graph.plan, declared, results)


def _launcher(
    plan: Plan[TensorAttributes],
    inputs: Sequence[TensorAttributes | None],
    outputs: Sequence[TensorAttributes],
) -> Run:
    """It checks nothing, since the cache's key says that the tensors are as declared."""
    specs, steps = plan.declared, plan.steps
    given = [(at, specs[t]) for at, t in enumerate(inputs) if t is not None and t in specs]
    places = [(at, spec.uid) for at, spec in given]
    scalars = [spec.uid for _, spec in given if spec.is_pass_by_value]
    made = [(s.uid, s.dims, s.strides, s.torch_type) for s in map(specs.__getitem__, outputs)]
    allocator = torch_internals.allocator_for(plan.target.device)

    def run(tensors: Tensors) -> list[torch.Tensor]:
        buffers: BoundBuffers = {}
        for at, uid in places:
            buffers[uid] = tensors[at]
        for uid in scalars:
            buffers[uid] = buffers[uid].item()
        allocate, results = allocator(), []
        for uid, dims, strides, dtype in made:
            buffers[uid] = allocate(dims, strides, dtype)
            results.append(buffers[uid])
        scratch = plan.prepare(buffers, None) if plan.needs_preparing else None
        for step in steps:
            step.run(buffers, scratch)
        return results

    return run


def _without_scores(ports: Sequence[str], tensors: Tensors) -> list[torch.Tensor]:
    """It needs no plan. The stats are the sinks themselves, and all else is 0."""
    outputs = dict(zip(ports, new_outputs(tensors, ports), strict=True))
    sink, dstats = Inputs._make(tensors[: len(Inputs._fields)]).sink_token, tensors[-1]
    for port, output in outputs.items():
        output.fill_(-math.inf if port == "stats" else 0)
    if "stats" in outputs and sink is not None:
        outputs["stats"].copy_(sink)
    if "dsink_token" in outputs and dstats is not None:
        outputs["dsink_token"] += dstats.sum((0, 2), keepdim=True)
    return list(outputs.values())


def _model(
    dims: torch.Size, strides: Sequence[int], dtype: torch.dtype, *_: object
) -> torch.Tensor:
    return torch.empty_strided(dims, strides, dtype=dtype, device="meta")


def _declared(
    dims: torch.Size, strides: Sequence[int], dtype: torch.dtype, device: torch.device, past: int
) -> TensorAttributes:
    alignment = math.gcd(past, FULL_ALIGNMENT)
    return TensorAttributes(
        dim=dims or [1], stride=strides or [1], data_type=dtype, device=device, alignment=alignment
    )


def _keywords(options: Options, captured: Sequence[TensorAttributes]) -> dict[str, object]:
    keywords: dict[str, object] = {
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
