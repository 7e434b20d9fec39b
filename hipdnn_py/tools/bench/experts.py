"""Grouped matmuls beside PyTorch's `grouped_mm`, and a layer of experts beside Transformers'."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence

import attrs
import torch
from torch.nn import functional

from hipdnn_py import Graph, OffsetKind, Tensor, preshuffle
from hipdnn_py.pytorch import grouped_mm, register_with_transformers
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest
from hipdnn_py.tools.bench.graphs import our_run
from hipdnn_py.tools.bench.matmul import BLOCK, in_mxfp4

DEVICE = torch.device("cuda")


@attrs.frozen
class Workload:
    experts: int
    top_k: int
    hidden: int
    inner: int
    tokens: int = 4096
    is_skewed: bool = False
    # "forward", "dtoken" or "dweight" of the first projection, or "layer" for both passes of all.
    work: str = "layer"
    mxfp4: bool = False  # Our weights are then preshuffled, and the peer has them in bfloat16.

    @property
    def label(self) -> str:
        sizes = f"E{self.experts} top{self.top_k} H{self.hidden} I{self.inner} T{self.tokens}"
        return f"{sizes} {'skewed' if self.is_skewed else 'even'}, {self.work}"


# From few wide experts to many narrow ones, as public models have them.
_LAYERS = [
    Workload(8, 2, 4096, 14336),
    Workload(32, 4, 2880, 2880),
    Workload(64, 8, 2048, 1024),
    Workload(128, 8, 2048, 768),
    Workload(256, 8, 2048, 512),
]
SUITES = {
    "grouped": [
        attrs.evolve(layer, is_skewed=is_skewed, work=work)
        for layer in _LAYERS
        for is_skewed in (False, True)
        for work in ("forward", "dtoken", "dweight")
    ],
    "decode": [attrs.evolve(layer, tokens=16, work="forward") for layer in _LAYERS],
    "mxfp4": [
        attrs.evolve(layer, tokens=tokens, work="forward", mxfp4=True)
        for tokens in (16, 4096)
        for layer in _LAYERS
    ],
    "layer": _LAYERS,
}
PEERS = ["grouped_mm"]


def _random(*dims: int) -> torch.Tensor:
    return torch.randn(dims, dtype=torch.bfloat16, device=DEVICE)


def _choices(workload: Workload) -> torch.Tensor:
    """For each token. Skewed, the nth expert is chosen about 1 / n as often as the first."""
    ranks = torch.arange(1.0, workload.experts + 1, device=DEVICE)
    chances = ranks ** -float(workload.is_skewed)
    return torch.multinomial(chances.expand(workload.tokens, -1), workload.top_k)


def _product(workload: Workload) -> tuple[Callable[[str], Run], torch.Tensor]:
    """The run of each contender, and the right result."""
    counts = _choices(workload).flatten().bincount(minlength=workload.experts)
    rows, ends, parts = int(counts.sum()), counts.cumsum(0).int(), counts.tolist()
    token, dy = _random(rows, workload.hidden), _random(rows, 2 * workload.inner)
    weight = _random(workload.experts, 2 * workload.inner, workload.hidden)
    if workload.mxfp4:
        values, scales, weight = in_mxfp4(weight)
    operands = {"forward": (token, weight.mT), "dtoken": (dy, weight), "dweight": (dy.T, token)}
    a, b = operands[workload.work]
    if b.dim() == 2:
        pairs = zip(torch.split(a, parts, 1), torch.split(b, parts), strict=True)
        expected = torch.stack([left @ right for left, right in pairs])
    else:
        by_expert = zip(torch.split(a, parts), b, strict=True)
        expected = torch.cat([rows @ matrix for rows, matrix in by_expert])
    runs: dict[str, Run] = {
        "hipdnn": functools.partial(grouped_mm, a, b, offs=ends),
        "grouped_mm": functools.partial(functional.grouped_mm, a, b, offs=ends),
    }
    if workload.mxfp4:
        runs["hipdnn"] = _on_mxfp4(token, values, scales, ends)
    return runs.__getitem__, expected


def _on_mxfp4(
    token: torch.Tensor, values: torch.Tensor, scales: torch.Tensor, ends: torch.Tensor
) -> Run:
    def declare(graph: Graph, x: Tensor, w: Tensor, w_scales: Tensor, offsets: Tensor) -> Tensor:
        w = graph.block_scale_dequantize(w, w_scales, block_size=[BLOCK, 1], is_preshuffled=True)
        return graph.moe_grouped_matmul(x, w, offsets, offset_kind=OffsetKind.ENDS)

    values, scales = preshuffle(values.view(torch.float4_e2m1fn_x2), scales)
    return our_run(declare, token[None], values.mT, scales.mT, ends)


def _layer(workload: Workload) -> tuple[Callable[[str], Run], torch.Tensor]:
    """A run returns the gradient of the tokens."""
    register_with_transformers()
    mixtral = importlib.import_module("transformers.models.mixtral.modeling_mixtral")
    config = mixtral.MixtralConfig(
        hidden_size=workload.hidden,
        intermediate_size=workload.inner,
        num_local_experts=workload.experts,
    )
    with DEVICE:
        layer = mixtral.MixtralExperts(config).bfloat16()
    for weight in layer.parameters():
        torch.nn.init.normal_(weight, std=weight.shape[-1] ** -0.5)
    x, chosen = _random(workload.tokens, workload.hidden).requires_grad_(), _choices(workload)
    scores = _random(*chosen.shape).softmax(1).requires_grad_()

    def run(name: str) -> torch.Tensor:
        config._experts_implementation = name
        leaves = [x, scores, *layer.parameters()]
        return torch.autograd.grad(layer(x, chosen, scores), leaves, x.detach())[0]

    return lambda name: functools.partial(run, name), run("eager")


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    is_layer = workload.work == "layer"
    run_of, expected = (_layer if is_layer else _product)(workload)
    matrices = 3 * 3 if is_layer else 2  # Of `hidden` by `inner`, that each row meets.
    products = workload.tokens * workload.top_k * matrices * workload.hidden * workload.inner
    results = contest(
        run_of("hipdnn"),
        {name: functools.partial(run_of, name) for name in peers},
        lambda who, found: check_close(found, expected, who),
        work=2 * products / 1e12,
    )
    yield Row(suite, workload, "TFLOP/s", *results)
