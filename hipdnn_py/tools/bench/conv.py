"""Convolution in bfloat16, padded to keep the image's size at stride 1."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py import Graph
from hipdnn_py.tools.bench import cudnn_graphs
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest, with_progress


@attrs.frozen
class Workload:
    batch: int
    channels: int
    filters: int
    image: tuple[int, ...]
    taps: int = 3
    stride: int = 1
    groups: int = 1
    channels_first: bool = False
    direction: str = "fprop"
    bias_and_relu: bool = False

    @property
    def label(self) -> str:
        words = {
            f"{self.direction} N{self.batch} {self.channels}->{self.filters}": True,
            "x".join(map(str, self.image)): True,
            "by " + "x".join([str(self.taps)] * len(self.image)): True,
            f"stride {self.stride}": self.stride > 1,
            f"{self.groups} groups": self.groups > 1,
            "channels first": self.channels_first,
        }
        return " ".join(word for word, applies in words.items() if applies)


_SHAPES = [
    *(
        Workload(128, 64 << halvings, 64 << halvings, (56 >> halvings,) * 2)
        for halvings in range(4)
    ),
    Workload(128, 256, 1024, (14, 14), taps=1),
    Workload(8, 512, 512, (64, 64)),
]
SUITES = {
    "standard": _SHAPES,
    **{name: [attrs.evolve(w, direction=name) for w in _SHAPES] for name in ("dgrad", "wgrad")},
    "fused": [attrs.evolve(workload, bias_and_relu=True) for workload in _SHAPES],
    "special": [
        Workload(128, 3, 64, (224, 224), taps=7, stride=2),
        Workload(128, 128, 128, (56, 56), stride=2),
        Workload(128, 144, 144, (56, 56), groups=144),
        Workload(128, 256, 256, (28, 28), groups=32),
        Workload(8, 64, 128, (16, 56, 56)),
        Workload(128, 128, 128, (28, 28), channels_first=True),
    ],
}


class Operands:
    def __init__(self, workload: Workload) -> None:
        def normal(*dims: int) -> torch.Tensor:
            if workload.channels_first:
                return torch.randn(dims, dtype=torch.bfloat16, device="cuda")
            last = (dims[0], *dims[2:], dims[1])
            return torch.randn(last, dtype=torch.bfloat16, device="cuda").movedim(-1, 1)

        self.workload, rank = workload, len(workload.image)
        self.options = {
            "stride": [workload.stride] * rank,
            "padding": [workload.taps // 2] * rank,
            "dilation": [1] * rank,
        }
        output = ((size - 1) // workload.stride + 1 for size in workload.image)
        self.x = normal(workload.batch, workload.channels, *workload.image)
        self.dy = normal(workload.batch, workload.filters, *output)
        patch = workload.channels // workload.groups, *[workload.taps] * rank
        self.w = normal(workload.filters, *patch) * math.prod(patch) ** -0.5
        self.bias = normal(1, workload.filters, *[1] * rank)

    def in_pytorch(self, x: torch.Tensor, w: torch.Tensor, dy: torch.Tensor) -> torch.Tensor:
        workload = self.workload
        options: list[Any] = [
            *self.options.values(),
            False,
            [0] * len(workload.image),
            workload.groups,
        ]
        if workload.direction != "fprop":
            wanted = [workload.direction == name for name in ("dgrad", "wgrad", "bias")]
            gradients = torch.ops.aten.convolution_backward(dy, x, w, None, *options, wanted)
            result: torch.Tensor = gradients[wanted.index(True)]
            return result
        if workload.bias_and_relu:
            return torch.convolution(x, w, self.bias.flatten().to(x.dtype), *options).relu_()
        return torch.convolution(x, w, None, *options)


def _with_bias_and_relu(graph: Graph, result: Any, operands: Operands, pack: dict[Any, Any]) -> Any:
    pack[bias := graph.tensor_like(operands.bias)] = operands.bias
    return graph.relu(graph.bias(result, bias))


def graph_of(operands: Operands, fused: bool = True) -> tuple[Graph, Run]:
    workload, graph = operands.workload, Graph(io_data_type=torch.bfloat16)
    x, w, dy = operands.x, operands.w, operands.dy
    *buffers, like = {"fprop": (x, w, dy), "dgrad": (dy, w, x), "wgrad": (dy, x, w)}[
        workload.direction
    ]
    pack: dict[Any, torch.Tensor] = {graph.tensor_like(buffer): buffer for buffer in buffers}
    convolve = getattr(graph, f"conv_{workload.direction}")
    result = convolve(*pack, **operands.options).set_dim(like.shape)
    if workload.bias_and_relu and fused:
        result = _with_bias_and_relu(graph, result, operands, pack)
    result.set_output(True)
    graph.build()
    return graph, lambda: graph.execute(pack)[result]


def _pytorch(operands: Operands) -> Run:
    torch.backends.cudnn.benchmark = True
    return lambda: operands.in_pytorch(operands.x, operands.w, operands.dy)


def _cudnn_graph(operands: Operands) -> Run | None:
    def declare(graph: Any, x: Any, w: Any, bias: Any) -> Any:
        return graph.relu(graph.bias(graph.conv_fprop(x, w, **operands.options), bias))

    if not operands.workload.bias_and_relu:
        return None
    return cudnn_graphs.run_of(declare, (operands.x, operands.w, operands.bias), operands.dy)


def _unfused(operands: Operands) -> Run | None:
    """Our own convolution, and then our own pointwise kernel."""
    if not operands.workload.bias_and_relu:
        return None
    _, convolve = graph_of(operands, fused=False)
    graph, pack = Graph(io_data_type=torch.bfloat16), dict[Any, Any]()
    sums = graph.tensor_like(convolve())
    result = _with_bias_and_relu(graph, sums, operands, pack).set_output(True)
    graph.build()
    return lambda: graph.execute({**pack, sums: convolve()})[result]


PEERS = {"pytorch": _pytorch, "cudnn_graph": _cudnn_graph, "unfused": _unfused}


def measure(suites: Sequence[str], peers: Sequence[str]) -> Iterator[Row]:
    for suite, workload in with_progress({suite: SUITES[suite] for suite in suites}):
        yield _measure(suite, Operands(workload), peers)


def _measure(suite: str, operands: Operands, peers: Sequence[str]) -> Row:
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected = operands.in_pytorch(operands.x.float(), operands.w.float(), operands.dy.float())
    results = contest(
        graph_of(operands)[1],
        {name: functools.partial(PEERS[name], operands) for name in peers},
        lambda who, found: check_close(found, expected, who),
        work=2 * operands.dy.numel() * operands.w[0].numel() / 1e12,
    )
    return Row(suite, operands.workload, "TFLOP/s", *results)
