"""Matmul, as linear layers have it."""

import functools
from collections.abc import Iterator, Sequence

import attrs
import torch
from torch.nn import functional

from hipdnn_py import DataType, Graph, Tensor, preshuffle
from hipdnn_py.tools.bench import zoo
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest
from hipdnn_py.tools.bench.graphs import cudnn_run, our_run

DEVICE = torch.device("cuda")
BLOCK = 32


@attrs.frozen
class Workload:
    m: int
    n: int
    k: int
    bias_and_gelu: bool = False
    mxfp4: bool = False
    is_preshuffled: bool = False
    dense_axes: str = "kk"  # Of the two operands.
    dtype: str = "bfloat16"
    model: str = ""

    @property
    def label(self) -> str:
        return f"{self.m} x {self.n} x {self.k}" + zoo.origin(self.model, self.dtype)

    def dgrad(self) -> "Workload":
        """The product that gives this layer's input its gradient."""
        dense_axes = {"kk": "kn", "kn": "kk"}[self.dense_axes]
        return attrs.evolve(self, n=self.k, k=self.n, dense_axes=dense_axes)

    def wgrad(self) -> "Workload":
        """The product that gives this layer's weights their gradient."""
        m, n = (self.n, self.k) if self.dense_axes == "kk" else (self.k, self.n)
        return attrs.evolve(self, m=m, n=n, k=self.m, dense_axes="mn")


_SHAPES = [
    Workload(4096, 4096, 4096),
    Workload(8192, 8192, 8192),
    Workload(8192, 14336, 4096),
    Workload(16384, 3072, 768),
    Workload(1024, 1024, 1024),
    Workload(16, 14336, 4096),
]
_ZOO = zoo.layers("matmul", Workload)
SUITES = {
    "standard": _SHAPES,
    "fused": [attrs.evolve(workload, bias_and_gelu=True) for workload in _SHAPES],
    "mxfp4": [Workload(16, 14336, 4096, mxfp4=True), Workload(4096, 4096, 4096, mxfp4=True)],
    "preshuffled": [
        Workload(rows, 14336, 4096, mxfp4=True, is_preshuffled=True) for rows in (1, 8, 16, 32, 64)
    ],
    "special": [
        Workload(4096, 4096, 4096, dtype="float32"),
        Workload(1024, 1024, 1024, dtype="float32"),
        Workload(256, 256, 32768),
        Workload(4096, 4096, 16),
    ],
    "zoo": _ZOO,
    "zoo_dgrad": [workload.dgrad() for workload in _ZOO],
    "zoo_wgrad": [workload.wgrad() for workload in _ZOO],
}


def in_mxfp4(weights: torch.Tensor) -> list[torch.Tensor]:
    """The values, their scales, and what both stand for."""
    graph = Graph(io_data_type=torch.bfloat16)
    source = graph.tensor_like(weights)
    values, scales = graph.block_scale_quantize(source, block_size=BLOCK)
    rounded = graph.block_scale_dequantize(values, scales, block_size=BLOCK)
    outputs = [values.set_data_type(DataType.FP4_E2M1), scales, rounded]
    for output in outputs:
        output.set_output(True)
    graph.build()
    results = graph.execute({source: weights})
    return [results[output] for output in outputs]


class Operands:
    """With MXFP4, `weights` are the dequantized ones, which the peers multiply."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        normal = functools.partial(torch.randn, dtype=getattr(torch, workload.dtype), device=DEVICE)

        def operand(rows: int, dense_axis: str) -> torch.Tensor:
            return normal(rows, workload.k) if dense_axis == "k" else normal(workload.k, rows).mT

        self.x, self.bias = operand(workload.m, workload.dense_axes[0]), normal(workload.n)
        self.weights = operand(workload.n, workload.dense_axes[1]) * workload.k**-0.5
        if workload.mxfp4:
            self.values, self.scales, self.weights = in_mxfp4(self.weights)


def _with_bias_and_gelu(graph: Graph, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return graph.gelu(graph.bias(graph.matmul(x, weights), bias))


def _on_mxfp4(operands: Operands) -> Run:
    is_preshuffled = operands.workload.is_preshuffled
    values, scales = operands.values.view(torch.float4_e2m1fn_x2), operands.scales
    if is_preshuffled:
        values, scales = preshuffle(values, scales)

    def declare(graph: Graph, x: Tensor, w: Tensor, w_scales: Tensor) -> Tensor:
        return x @ graph.block_scale_dequantize(
            w, w_scales, block_size=[BLOCK, 1], is_preshuffled=is_preshuffled
        )

    return our_run(declare, operands.x, values.mT, scales.mT)


def _ours(operands: Operands) -> Run:
    if operands.workload.mxfp4:
        return _on_mxfp4(operands)
    if operands.workload.bias_and_gelu:
        return our_run(_with_bias_and_gelu, operands.x, operands.weights.mT, operands.bias)
    return our_run(Graph.matmul, operands.x, operands.weights.mT, io_type=operands.x.dtype)


def _pytorch(operands: Operands) -> Run:
    x, weights, bias = operands.x, operands.weights, operands.bias
    if operands.workload.bias_and_gelu:
        return lambda: functional.gelu(functional.linear(x, weights, bias))
    return lambda: functional.linear(x, weights)


def _cudnn_graph(operands: Operands) -> Run | None:
    workload = operands.workload
    if not workload.bias_and_gelu:
        return None
    buffers = operands.x[None], operands.weights[None].mT, operands.bias[None, None]
    like = operands.x.new_empty(workload.m, workload.n)
    return cudnn_run(_with_bias_and_gelu, *buffers, result_like=like)


PEERS = {"cublas": _pytorch, "cudnn_graph": _cudnn_graph}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    operands, rows = Operands(workload), slice(None, None, 37)
    expected = operands.x[rows].double() @ operands.weights.double().mT
    if workload.bias_and_gelu:
        expected = functional.gelu(expected + operands.bias)
    results = contest(
        _ours(operands),
        {name: functools.partial(PEERS[name], operands) for name in peers},
        lambda who, found: check_close(found[rows], expected, who),
        work=2 * workload.m * workload.n * workload.k / 1e12,
    )
    yield Row(suite, workload, "TFLOP/s", *results)
