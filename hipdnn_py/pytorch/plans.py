"""Attention's passes on torch tensors, through plans that each serve many sizes."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.sizes import Dims, Sizes, function_of
from hipdnn_py.ir.sizes.variants import SIZES_KEPT, Variants
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.recording import replay
from hipdnn_py.runtime.pack import BoundBuffers
from hipdnn_py.runtime.plan import Plan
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
Run = Callable[[Tensors], Sequence[torch.Tensor]]
Family = Variants[Callable[[Sizes], Run]]
# All that a plan depends on: dims, strides, type, device, and the bytes past a full alignment.
Description = tuple[Dims, Dims, torch.dtype, torch.device, int]
Key = tuple[Description | None, ...]
_Kind = tuple[int, torch.dtype, torch.device, int]  # A description, with a rank for its numbers.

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
    layouts = [t if t is None else (t.shape, t.stride(), t.dtype, t.device, 0) for t in tensors]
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
        dims = (*dims[:3], inputs[2][0][3])
    if is_bshd:
        _, heads, rows, columns = dims
        return dims, (rows * heads * columns, columns, heads * columns, 1), dtype, device, 0
    return dims, tuple(math.prod(dims[axis + 1 :]) for axis in range(len(dims))), dtype, device, 0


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
    key = tuple([t if t is None else described(t) for t in tensors])
    return planned(key, options, outputs, method)(tensors)


def described(t: torch.Tensor) -> Description:
    return t.shape, t.stride(), t.dtype, t.device, t.data_ptr() % FULL_ALIGNMENT


@functools.lru_cache(SIZES_KEPT)
def planned(key: Key, options: Options, outputs: tuple[str, ...], method: str) -> Run:
    """What computes these output ports, from tensors that the key describes."""
    kinds = tuple([one and (len(one[0]), *one[2:]) for one in key])
    numbers = [number for one in key if one for number in (*one[0], *one[1])]
    return run_at(family(kinds, options, outputs, method), numbers)


def run_at(variants: Family, numbers: Sequence[int]) -> Run:
    """`numbers` has the dims and then the strides of each tensor in turn."""
    sizes = dict(zip(_names(len(numbers)), numbers))  # noqa: B905 (a keyword costs host time)
    return variants.at(sizes)(sizes)


@functools.cache
def _names(count: int) -> list[str]:
    return [f"size{number}" for number in range(count)]


@functools.lru_cache(PLANS_KEPT)
def family(
    kinds: tuple[_Kind | None, ...],
    options: Options,
    outputs: tuple[str, ...],
    method: str,
) -> Family:
    """The plans for tensors of these kinds. Each of their dims and strides is a size."""
    devices = {str(device) for _, _, device, _ in filter(None, kinds)}
    require(len(devices) == 1, f"the tensors are on {sorted(devices)}; use one device")

    def traced(sizes: Sizes) -> Callable[[Sizes], Run]:
        numbers = iter(sizes.values())

        def description(position: int, kind: _Kind) -> Description:
            rank, dtype, device, past = kind
            dims, strides = (tuple(itertools.islice(numbers, rank)) for _ in range(2))
            if position < 3:  # Kernels are made for the heads and head dims of Q, K and V.
                dims = dims[0], int(dims[1]), dims[2], int(dims[3])
            return dims, strides, dtype, device, past

        key = tuple(kind and description(at, kind) for at, kind in enumerate(kinds))
        return _built(key, options, outputs, method)

    return Variants(traced)


def _built(
    key: Key, options: Options, outputs: tuple[str, ...], method: str
) -> Callable[[Sizes], Run]:
    q, k, v = (description[0] for description in key[:3] if description)
    if 0 in (*q[:3], k[2], v[3]):
        return lambda _: functools.partial(_without_scores, outputs)

    declared = [description and _declared(*description) for description in key]
    ports = dict(zip(Inputs._fields, declared, strict=False))
    end = len(declared) - len(LAST_PORTS[method])
    captured = [*filter(None, declared[INPUT_COUNT:end])]
    for port, tensor in ports.items():
        if tensor is not None:
            tensor.name = port
    graph = Graph(batch_invariant=options.batch_invariant)
    results = [_declared(*_output(key, port)) for port in outputs]
    given = ports | dict(zip(LAST_PORTS[method], declared[end:], strict=True))
    given |= {"page_table_v": given["page_table_k"], **dict(zip(outputs, results, strict=True))}
    keywords = keywords_of(options, captured, given)
    if method == "sdpa_backward":
        keywords["deterministic_algorithm"] = options.deterministic
    getattr(graph, method)(**keywords)
    graph.build()
    return _launchers(graph.plan, declared, results)


def _launchers(
    plan: Plan[TensorAttributes],
    inputs: Sequence[TensorAttributes | None],
    outputs: Sequence[TensorAttributes],
) -> Callable[[Sizes], Run]:
    """A run checks nothing, since its sizes come from the tensors, and have passed the guards."""
    specs = plan.declared_with_sizes
    given = [(at, specs[t]) for at, t in enumerate(inputs) if t is not None and t in specs]
    places = [(at, spec.uid) for at, spec in given]
    scalars = [spec.uid for _, spec in given if spec.is_pass_by_value]
    results = map(specs.__getitem__, outputs)
    made_at = function_of([(s.uid, s.dims, s.strides, s.torch_type) for s in results])
    allocator = torch_internals.allocator_for(plan.target.device)

    def at(sizes: Sizes) -> Run:
        sized, made = plan.at(sizes), made_at(sizes)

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
            scratch = sized.prepare(buffers, None) if sized.needs_preparing else None
            sized.launch(buffers, scratch)
            return results

        return run

    return at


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
