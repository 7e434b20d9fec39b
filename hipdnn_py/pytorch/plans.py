"""Attention's passes on torch tensors, through plans that each serve many sizes."""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import torch

from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.sizes.programs import call_of
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.families import Description, Family, Writer, add_plan, tensor_at
from hipdnn_py.pytorch.recording import replay
from hipdnn_py.tensor import TensorAttributes

PLANS_KEPT = 1024


class Inputs(NamedTuple):
    """By the names of their ports. The first six have gradients."""

    q: torch.Tensor
    k: torch.Tensor
    v: torch.Tensor
    bias: torch.Tensor | None = None
    sink_token: torch.Tensor | None = None
    alibi_slopes: torch.Tensor | None = None
    seed: torch.Tensor | None = None
    cu_seq_len_q: torch.Tensor | None = None
    cu_seq_len_kv: torch.Tensor | None = None
    seq_len_q: torch.Tensor | None = None
    seq_len_kv: torch.Tensor | None = None
    page_table_k: torch.Tensor | None = None  # It is V's too.
    block_mask: torch.Tensor | None = None
    full_block_mask: torch.Tensor | None = None


class Options(NamedTuple):
    scale: float | None = None
    left: int = -1
    right: int = -1
    bottom_right: bool = False
    alibi: bool = False
    dropout: float = 0.0
    deterministic: bool = False
    batch_invariant: bool = False
    # These four, and the tensors that they read, are a recorded score modifier and mask function.
    program: str = ""
    mask_program: str = ""
    integers: Sequence[int] = ()
    floats: Sequence[float] = ()


Tensors = Sequence[torch.Tensor | None]
T = TypeVar("T")

WITHOUT_STATS, WITH_STATS = ("o",), ("o", "stats")
INPUT_COUNT = len(Inputs._fields)
_OF_BACKWARD = ("o", "stats", "do", "dstats")
_TANGENTS = ("q_tangent", "k_tangent", "v_tangent", "bias_tangent")
# By the graph's method: the ports of the tensors that come last, after the captured ones.
LAST_PORTS = {
    "sdpa": (),
    "sdpa_backward": _OF_BACKWARD,
    "sdpa_tangent": ("o", *_TANGENTS),
    "sdpa_backward_tangent": (*_OF_BACKWARD, *_TANGENTS, "o_tangent", "stats_tangent"),
}


def gradient_ports(wanted: Sequence[bool]) -> tuple[str, ...]:
    """Those of Q, K and V, and as `wanted` of the bias, sinks, slopes and captured tensors."""
    captured = (f"dcaptured_{number}" for number in itertools.count())
    optional = itertools.chain(("dbias", "dsink_token", "dalibi_slopes"), captured)
    return ("dq", "dk", "dv", *itertools.compress(optional, wanted))


def position_behind(port: str) -> int:
    """Of the tensor that an output is the gradient of. For any other output, it is Q's."""
    if port.startswith("dcaptured"):
        return INPUT_COUNT + int(port.removeprefix("dcaptured_"))
    return Inputs._fields.index(port[1:]) if port.startswith("d") else 0


def new_outputs(tensors: Tensors, ports: Sequence[str]) -> list[torch.Tensor]:
    """A buffer for each of these ports."""
    layouts = [
        t if t is None else Description(t.shape, t.stride(), t.dtype, t.device, 0) for t in tensors
    ]
    found = (_output(layouts, port) for port in ports)
    return [
        torch.empty_strided(dims, strides, dtype=dtype, device=device)
        for dims, strides, dtype, device, _ in found
    ]


def _output(inputs: Sequence[Description | None], port: str) -> Description:
    """Those with a head dim are BSHD if their operand is."""
    like, port = inputs[position_behind(port)], port.removesuffix("_tangent")
    assert like is not None and inputs[2] is not None
    dims, strides, dtype, device, _ = like
    is_bshd = port in ("o", "dq", "dk", "dv") and strides[1] < strides[2]
    if port in ("stats", "max"):
        dims, dtype = (*dims[:3], 1), torch.promote_types(dtype, torch.float32)
    elif port == "o":
        dims = (*dims[:3], inputs[2].dims[3])
    strides = tuple(math.prod(dims[axis + 1 :]) for axis in range(len(dims)))
    if is_bshd:
        _, heads, rows, columns = dims
        strides = rows * heads * columns, columns, heads * columns, 1
    return Description(dims, strides, dtype, device, 0)


def forward(tensors: Tensors, options: Options, with_stats: bool = True) -> Sequence[torch.Tensor]:
    """`tensors` are the inputs, and then those that the score modifier reads."""
    return run(tensors, options, WITH_STATS if with_stats else WITHOUT_STATS, "sdpa")


def backward(
    tensors: Tensors, options: Options, results: Tensors, wanted: Sequence[bool]
) -> Sequence[torch.Tensor]:
    """`results` are O, the stats, and their gradients."""
    o, stats, do, dstats = results
    if do is not None and do.stride(3) != 1:  # As from a sum. The fast kernels need dense rows.
        do = do.contiguous()
    tensors = [*tensors, o, stats, do, dstats]
    if torch.are_deterministic_algorithms_enabled():
        options = options._replace(deterministic=True)
    return run(tensors, options, gradient_ports(wanted), "sdpa_backward")


def run(
    tensors: Tensors, options: Options, outputs: tuple[str, ...], method: str
) -> Sequence[torch.Tensor]:
    are_given = tuple([tensor is not None for tensor in tensors])
    given = [tensor for tensor in tensors if tensor is not None]
    return family(are_given, options, outputs, method).run(given)


def new_family(
    are_given: Sequence[bool], options: Options, outputs: tuple[str, ...], method: str
) -> Family:
    """It computes these output ports, from those of the method's tensors that are given."""

    def build(descriptions: Sequence[Description]) -> Writer:
        devices = {str(one.device) for one in descriptions}
        require(len(devices) == 1, f"the tensors are on {sorted(devices)}; use one device")
        qkv = map(_with_heads_fixed, descriptions[:3])
        return _built(_spread([*qkv, *descriptions[3:]], are_given), options, outputs, method)

    return Family(build)


family = functools.lru_cache(PLANS_KEPT)(new_family)


def _with_heads_fixed(description: Description) -> Description:
    """Kernels are made for the heads and head dims of Q, K and V."""
    batch, heads, length, head_dim = description.dims
    return description._replace(dims=(batch, int(heads), length, int(head_dim)))


def _spread(given: Iterable[T], are_given: Iterable[object]) -> list[T | None]:
    """With None in the place of each that is not given."""
    in_turn = iter(given)
    return [next(in_turn) if is_given else None for is_given in are_given]


def _built(
    descriptions: Sequence[Description | None],
    options: Options,
    outputs: tuple[str, ...],
    method: str,
) -> Writer:
    q, k, v = (description.dims for description in descriptions[:3] if description)
    if 0 in (*q[:3], k[2], v[3]):
        tensors = _spread(map(tensor_at, itertools.count()), descriptions)
        return lambda _: call_of(_without_scores, outputs, tensors)

    declared = [description and _declared(*description) for description in descriptions]
    ports = dict(zip(Inputs._fields, declared, strict=False))
    end = len(declared) - len(LAST_PORTS[method])
    captured = [*filter(None, declared[INPUT_COUNT:end])]
    for port, tensor in ports.items():
        if tensor is not None:
            tensor.name = port
    graph = Graph(batch_invariant=options.batch_invariant)
    results = [_declared(*_output(descriptions, port)) for port in outputs]
    given = ports | dict(zip(LAST_PORTS[method], declared[end:], strict=True))
    given |= {"page_table_v": given["page_table_k"], **dict(zip(outputs, results, strict=True))}
    keywords = keywords_of(options, captured, given)
    if method == "sdpa_backward":
        keywords["deterministic_algorithm"] = options.deterministic
    getattr(graph, method)(**keywords)
    graph.build()
    inputs = [tensor for tensor in declared if tensor is not None]
    return functools.partial(add_plan, plan=graph.plan, inputs=inputs, outputs=results)


def _without_scores(ports: Sequence[str], tensors: Tensors) -> list[torch.Tensor]:
    """It needs no plan. The stats are the sinks themselves, and all else is 0."""
    outputs = dict(zip(ports, new_outputs(tensors, ports), strict=True))
    sink, dstats = Inputs._make(tensors[:INPUT_COUNT]).sink_token, tensors[-1]
    for port, output in outputs.items():
        output.fill_(-math.inf if port in ("stats", "max") else 0)
    if "stats" in outputs and sink is not None:
        outputs["stats"].copy_(sink)
    if "dsink_token" in outputs and dstats is not None:
        outputs["dsink_token"] += dstats.sum((0, 2), keepdim=True)
    return list(outputs.values())


def _declared(
    dims: Dims, strides: Dims, dtype: torch.dtype, device: torch.device, past: int
) -> TensorAttributes:
    alignment = math.gcd(past, FULL_ALIGNMENT)
    return TensorAttributes(
        dim=dims or [1], stride=strides or [1], data_type=dtype, device=device, alignment=alignment
    )


def keywords_of(
    options: Options,
    captured: Sequence[TensorAttributes],
    ports: Mapping[str, TensorAttributes | None],
) -> dict[str, object]:
    """For a node, with the tensors on these ports."""
    keywords: dict[str, object] = {port: one for port, one in ports.items() if one is not None}
    if gradients := [port for port in keywords if port.startswith("dcaptured")]:
        keywords["captured"] = [captured[position_behind(port) - INPUT_COUNT] for port in gradients]
        keywords["dcaptured"] = [keywords.pop(port) for port in gradients]
    keywords |= {
        "attn_scale": options.scale,
        "window": (options.left, options.right),
        "diagonal_alignment": DiagonalAlignment(int(options.bottom_right)),
        "alibi_mask": options.alibi,
    }
    if options.dropout:
        keywords |= {"dropout_probability": options.dropout, "offset": 0}
    # A node calls these two once each, in this order.
    operands = iter(options.integers), iter(options.floats), iter(captured)
    for option, program in (("score_mod", options.program), ("mask_mod", options.mask_program)):
        if program:
            keywords[option] = functools.partial(replay, program, *operands)
    return keywords
