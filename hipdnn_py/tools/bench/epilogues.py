"""A product with its epilogue, in bfloat16, beside the same layer as two graphs of ours."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import attrs
import torch
from torch.nn import functional

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest
from hipdnn_py.tools.bench.rows.workloads import Buffers, random_tensor, rope_in_pytorch


class Layer(NamedTuple):
    inputs: Callable[..., Buffers]  # From a workload's sizes.
    product: Callable[..., Tensor]  # From a graph and the inputs.
    rest: Callable[..., Tensor]  # From a graph, the product and the inputs.
    in_pytorch: Callable[..., torch.Tensor]
    operations: Callable[..., int]  # From the sizes.


def _weight(*dims: int) -> torch.Tensor:
    return random_tensor(*dims) / math.sqrt(math.prod(dims[1:]))


def _rope_inputs(batch: int, length: int, features: int, head_dim: int) -> Buffers:
    x, angles = random_tensor(batch, length, features), random_tensor(length, 1, head_dim // 2)
    return [x, _weight(features, features), angles.cos(), angles.sin()]


def _rope(graph: Graph, q: Tensor, x: Tensor, matrix: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return graph.rope(graph.reshape(q, [*q.shape[:2], -1, 2 * cos.shape[-1]]), cos=cos, sin=sin)


def _rope_in_pytorch(x: torch.Tensor, matrix: torch.Tensor, *tables: torch.Tensor) -> torch.Tensor:
    q = (x @ matrix.mT).view(*x.shape[:2], -1, 2 * tables[0].shape[-1])
    return rope_in_pytorch(q, *tables)


def _conv_inputs(batch: int, channels: int, side: int, filters: int, size: int) -> Buffers:
    operands = random_tensor(batch, channels, side, side), _weight(filters, channels, size, size)
    return [one.contiguous(memory_format=torch.channels_last) for one in operands]


def _conv_norm_in_pytorch(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    y = functional.conv2d(x, w, padding=w.shape[-1] // 2)
    return functional.batch_norm(y, None, None, training=True).relu()


LAYERS = {
    "gate": Layer(
        lambda m, k, n: [random_tensor(m, k), _weight(n, k), _weight(n, k)],
        lambda graph, x, gate, up: x @ gate.mT,
        lambda graph, product, x, gate, up: graph.silu(product) * (x @ up.mT),
        lambda x, gate, up: functional.silu(x @ gate.mT) * (x @ up.mT),
        lambda *sizes: 4 * math.prod(sizes),
    ),
    "residual": Layer(
        lambda m, k, n: [random_tensor(m, k), _weight(n, k), random_tensor(m, n)],
        lambda graph, x, matrix, residual: x @ matrix.mT,
        lambda graph, product, x, matrix, residual: product + residual,
        lambda x, matrix, residual: x @ matrix.mT + residual,
        lambda *sizes: 2 * math.prod(sizes),
    ),
    "rope": Layer(
        _rope_inputs,
        lambda graph, x, matrix, *tables: x @ matrix.mT,
        _rope,
        _rope_in_pytorch,
        lambda batch, length, features, head_dim: 2 * batch * length * features**2,
    ),
    "statistics": Layer(
        _conv_inputs,
        lambda graph, x, w: graph.conv_fprop(x, w, padding=w.shape[-1] // 2),
        lambda graph, product, *inputs: graph.relu(graph.batchnorm(product)[0]),
        _conv_norm_in_pytorch,
        lambda batch, c, side, filters, size: 2 * batch * c * filters * (side * size) ** 2,
    ),
}


@attrs.frozen
class Workload:
    sizes: dict[str, int] = attrs.field(hash=False)

    @property
    def label(self) -> str:
        return " ".join(f"{name}{size}" for name, size in self.sizes.items())


def _workloads(names: str, *rows: tuple[int, ...]) -> list[Workload]:
    return [Workload(dict(zip(names, sizes, strict=True))) for sizes in rows]


SUITES = {
    "gate": _workloads(
        "MKN", (8192, 4096, 14336), (16384, 1024, 2816), (512, 2048, 8192), (16, 4096, 14336)
    ),
    "residual": _workloads("MKN", (8192, 4096, 4096), (8192, 14336, 4096), (16384, 3072, 768)),
    "rope": _workloads("BSKD", (4, 2048, 4096, 128), (16, 1024, 1024, 64), (1, 512, 4096, 128)),
    "statistics": _workloads(
        "NCHKR",
        *((128, 64, 56, 64, 3), (128, 64, 56, 256, 1), (128, 512, 28, 128, 1)),
        *((128, 256, 14, 256, 3), (128, 256, 14, 1024, 1), (128, 512, 7, 512, 3)),
    ),
}


def _built(declare: Callable[..., Tensor], inputs: Buffers) -> tuple[Run, torch.Tensor]:
    """A run that allocates nothing, and its result."""
    graph = Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
    pack = {graph.tensor_like(buffer): buffer for buffer in inputs}
    output = declare(graph, *pack).set_output(True)
    graph.build()
    pack = {tensor: buffer for tensor, buffer in pack.items() if tensor in graph.tensors}
    pack[output] = graph.execute(pack)[output]
    workspace = inputs[0].new_empty(graph.get_workspace_size(), dtype=torch.uint8)
    return lambda: graph.execute(pack, workspace)[output], pack[output]


def _fused(layer: Layer, inputs: Buffers) -> Run:
    return _built(lambda graph, *t: layer.rest(graph, layer.product(graph, *t), *t), inputs)[0]


def _unfused(layer: Layer, inputs: Buffers) -> Run:
    first, product = _built(layer.product, inputs)
    second, _ = _built(layer.rest, [product, *inputs])
    return lambda: [first(), second()][1]


def _eager(layer: Layer, inputs: Buffers) -> Run:
    torch.backends.cudnn.benchmark = True
    return functools.partial(layer.in_pytorch, *inputs)


def _inductor(layer: Layer, inputs: Buffers) -> Run:
    torch.backends.cudnn.benchmark = True
    torch.compiler.reset()  # After a few sizes it would give up on a function.
    return functools.partial(torch.compile(layer.in_pytorch, dynamic=False), *inputs)


PEERS = {"unfused": _unfused, "eager": _eager, "inductor": _inductor}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    layer, sizes = LAYERS[suite], workload.sizes.values()
    inputs = layer.inputs(*sizes)
    expected = layer.in_pytorch(*(one.float() for one in inputs))

    def check(who: str, found: torch.Tensor) -> None:
        check_close(found, expected, who)

    prepared = {name: functools.partial(PEERS[name], layer, inputs) for name in peers}
    results = contest(_fused(layer, inputs), prepared, check, layer.operations(*sizes) / 1e12)
    yield Row(suite, workload, "TFLOP/s", *results)
