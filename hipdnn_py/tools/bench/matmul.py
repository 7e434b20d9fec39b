"""Matmul in bfloat16, as a linear layer has it: both operands dense along K."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import torch
from torch.nn import functional

from hipdnn_py import Graph
from hipdnn_py.dtypes import DataType
from hipdnn_py.tools.bench import cudnn_graphs
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest, with_progress

_BLOCK = 32


@attrs.frozen
class Workload:
    m: int
    n: int
    k: int
    bias_and_gelu: bool = False
    mxfp4: bool = False

    @property
    def label(self) -> str:
        return f"{self.m} x {self.n} x {self.k}"


_SHAPES = [
    *(Workload(4096, 4096, 4096), Workload(8192, 8192, 8192), Workload(8192, 14336, 4096)),
    *(Workload(16384, 3072, 768), Workload(1024, 1024, 1024), Workload(16, 14336, 4096)),
]
SUITES = {
    "standard": _SHAPES,
    "fused": [attrs.evolve(workload, bias_and_gelu=True) for workload in _SHAPES],
    "mxfp4": [Workload(16, 14336, 4096, mxfp4=True), Workload(4096, 4096, 4096, mxfp4=True)],
}


class Operands:
    """With MXFP4, `weights` are the dequantized ones, which the peers multiply."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        normal = functools.partial(torch.randn, dtype=torch.bfloat16, device="cuda")
        self.x, self.bias = normal(workload.m, workload.k), normal(workload.n)
        self.weights = normal(workload.n, workload.k) * workload.k**-0.5
        if workload.mxfp4:
            graph = Graph(io_data_type=torch.bfloat16)
            source = graph.tensor_like(self.weights)
            values, scales = graph.block_scale_quantize(source, block_size=_BLOCK)
            rounded = graph.block_scale_dequantize(values, scales, block_size=_BLOCK)
            outputs = [values.set_data_type(DataType.FP4_E2M1), scales, rounded]
            for output in outputs:
                output.set_output(True)
            graph.build()
            results = graph.execute({source: self.weights})
            self.values, self.scales, self.weights = (results[output] for output in outputs)


def graph_of(operands: Operands) -> tuple[Graph, Run]:
    workload, graph = operands.workload, Graph(io_data_type=torch.bfloat16)
    pack = {}

    def given(buffer: torch.Tensor) -> Any:
        pack[tensor := graph.tensor_like(buffer)] = buffer
        return tensor

    if workload.mxfp4:
        values = given(operands.values.view(torch.float4_e2m1fn_x2).mT)
        b = graph.block_scale_dequantize(values, given(operands.scales.mT), block_size=[_BLOCK, 1])
    else:
        b = given(operands.weights.mT)
    result = graph.matmul(given(operands.x), b)
    if workload.bias_and_gelu:
        result = graph.gelu(graph.bias(result, given(operands.bias)))
    result.set_output(True)
    graph.build()
    return graph, lambda: graph.execute(pack)[result]


def _pytorch(operands: Operands) -> Run:
    x, weights, bias = operands.x, operands.weights, operands.bias
    if operands.workload.bias_and_gelu:
        return lambda: functional.gelu(functional.linear(x, weights, bias))
    return lambda: functional.linear(x, weights)


def _cudnn_graph(operands: Operands) -> Run | None:
    def declare(graph: Any, x: Any, weights: Any, bias: Any) -> Any:
        return graph.gelu(graph.bias(graph.matmul(x, weights), bias))

    workload = operands.workload
    if not workload.bias_and_gelu:
        return None
    buffers = operands.x[None], operands.weights[None].mT, operands.bias[None, None]
    return cudnn_graphs.run_of(declare, buffers, operands.x.new_empty(workload.m, workload.n))


PEERS = {"cublas": _pytorch, "cudnn_graph": _cudnn_graph}


def measure(suites: Sequence[str], peers: Sequence[str]) -> Iterator[Row]:
    for suite, workload in with_progress({suite: SUITES[suite] for suite in suites}):
        yield _measure(suite, Operands(workload), peers)


def _measure(suite: str, operands: Operands, peers: Sequence[str]) -> Row:
    workload, rows = operands.workload, slice(None, None, 37)
    expected = operands.x[rows].double() @ operands.weights.double().mT
    if workload.bias_and_gelu:
        expected = functional.gelu(expected + operands.bias)
    results = contest(
        graph_of(operands)[1],
        {name: functools.partial(PEERS[name], operands) for name in peers},
        lambda who, found: check_close(found[rows], expected, who),
        work=2 * workload.m * workload.n * workload.k / 1e12,
    )
    return Row(suite, workload, "TFLOP/s", *results)
