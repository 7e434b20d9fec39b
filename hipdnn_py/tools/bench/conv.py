"""Convolution and its two gradients."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench import zoo
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest
from hipdnn_py.tools.bench.graphs import cudnn_run, our_run

DEVICE = torch.device("cuda")


@attrs.frozen
class Workload:
    batch: int
    channels: int
    filters: int
    image: tuple[int, ...]
    taps: tuple[int, ...] = attrs.field()  # The filter's size along each axis.
    stride: tuple[int, ...] = attrs.field()
    padding: tuple[int, ...] = attrs.field()
    groups: int = 1
    channels_first: bool = False
    direction: str = "fprop"
    bias_and_relu: bool = False
    dtype: str = "bfloat16"
    model: str = ""

    @taps.default
    def _three_taps(self) -> tuple[int, ...]:
        return (3,) * len(self.image)

    @stride.default
    def _no_stride(self) -> tuple[int, ...]:
        return (1,) * len(self.image)

    @padding.default
    def _padding_that_keeps_the_size(self) -> tuple[int, ...]:
        return tuple(taps // 2 for taps in self.taps)

    @property
    def output(self) -> list[int]:
        axes = zip(self.image, self.taps, self.stride, self.padding, strict=True)
        return [(size + 2 * padding - taps) // stride + 1 for size, taps, stride, padding in axes]

    @property
    def label(self) -> str:
        words = {
            f"{self.direction} N{self.batch} {self.channels}->{self.filters}": True,
            "x".join(map(str, self.image)): True,
            "by " + "x".join(map(str, self.taps)): True,
            "stride " + "x".join(map(str, self.stride)): max(self.stride) > 1,
            f"{self.groups} groups": self.groups > 1,
            "channels first": self.channels_first,
        }
        shape = " ".join(word for word, applies in words.items() if applies)
        return shape + zoo.origin(self.model, self.dtype)


_SHAPES = [
    Workload(128, 64, 64, (56, 56)),
    Workload(128, 128, 128, (28, 28)),
    Workload(128, 256, 256, (14, 14)),
    Workload(128, 512, 512, (7, 7)),
    Workload(128, 256, 1024, (14, 14), taps=(1, 1)),
    Workload(8, 512, 512, (64, 64)),
]
_SPECIAL = [
    Workload(128, 3, 64, (224, 224), taps=(7, 7), stride=(2, 2)),
    Workload(128, 128, 128, (56, 56), stride=(2, 2)),
    Workload(128, 144, 144, (56, 56), groups=144),
    Workload(128, 256, 256, (28, 28), groups=32),
    Workload(8, 64, 128, (16, 56, 56)),
    Workload(128, 128, 128, (28, 28), channels_first=True),
]
_ZOO = zoo.layers("conv", Workload)
SUITES = {
    "standard": _SHAPES,
    "dgrad": [attrs.evolve(workload, direction="dgrad") for workload in _SHAPES],
    "wgrad": [attrs.evolve(workload, direction="wgrad") for workload in _SHAPES],
    "fused": [attrs.evolve(workload, bias_and_relu=True) for workload in _SHAPES],
    "special": _SPECIAL,
    "special_dgrad": [attrs.evolve(workload, direction="dgrad") for workload in _SPECIAL],
    "special_wgrad": [attrs.evolve(workload, direction="wgrad") for workload in _SPECIAL],
    "zoo": _ZOO,
    "zoo_dgrad": [attrs.evolve(workload, direction="dgrad") for workload in _ZOO],
    "zoo_wgrad": [attrs.evolve(workload, direction="wgrad") for workload in _ZOO],
}


class Operands:
    def __init__(self, workload: Workload) -> None:
        dtype = getattr(torch, workload.dtype)

        def normal(*dims: int) -> torch.Tensor:
            if workload.channels_first:
                return torch.randn(dims, dtype=dtype, device=DEVICE)
            last = (dims[0], *dims[2:], dims[1])
            return torch.randn(last, dtype=dtype, device=DEVICE).movedim(-1, 1)

        self.workload, rank = workload, len(workload.image)
        self.options: dict[str, Any] = {
            "stride": list(workload.stride),
            "padding": list(workload.padding),
            "dilation": [1] * rank,
        }
        self.x = normal(workload.batch, workload.channels, *workload.image)
        self.dy = normal(workload.batch, workload.filters, *workload.output)
        patch = workload.channels // workload.groups, *workload.taps
        self.w = normal(workload.filters, *patch) * math.prod(patch) ** -0.5
        self.bias = normal(1, workload.filters, *[1] * rank)

    def in_pytorch(self, x: torch.Tensor, w: torch.Tensor, dy: torch.Tensor) -> torch.Tensor:
        workload = self.workload
        transposed, output_padding = False, [0] * len(workload.image)
        options: list[Any] = [*self.options.values(), transposed, output_padding, workload.groups]
        if workload.direction != "fprop":
            wanted = [workload.direction == name for name in ("dgrad", "wgrad", "bias")]
            gradients = torch.ops.aten.convolution_backward(dy, x, w, None, *options, wanted)
            result: torch.Tensor = gradients[wanted.index(True)]
            return result
        if workload.bias_and_relu:
            return torch.convolution(x, w, self.bias.flatten().to(x.dtype), *options).relu_()
        return torch.convolution(x, w, None, *options)


def _bias_and_relu(graph: Graph, result: Tensor, bias: Tensor) -> Tensor:
    return graph.relu(graph.bias(result, bias))


def _ours(operands: Operands, *, fused: bool) -> Run:
    direction, x, w, dy = operands.workload.direction, operands.x, operands.w, operands.dy
    *buffers, like = {"fprop": (x, w, dy), "dgrad": (dy, w, x), "wgrad": (dy, x, w)}[direction]

    def declare(graph: Graph, a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
        result: Tensor = getattr(graph, f"conv_{direction}")(a, b, **operands.options)
        result.set_dim(like.shape)
        return result if bias is None else _bias_and_relu(graph, result, bias)

    if fused:
        buffers.append(operands.bias)
    return our_run(declare, *buffers, io_type=x.dtype)


def _pytorch(operands: Operands) -> Run:
    return lambda: operands.in_pytorch(operands.x, operands.w, operands.dy)


def _cudnn_graph(operands: Operands) -> Run | None:
    def declare(graph: Graph, x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return _bias_and_relu(graph, graph.conv_fprop(x, w, **operands.options), bias)

    if not operands.workload.bias_and_relu:
        return None
    return cudnn_run(declare, operands.x, operands.w, operands.bias, result_like=operands.dy)


def _unfused(operands: Operands) -> Run | None:
    """Our own convolution, and then our own pointwise kernel."""
    if not operands.workload.bias_and_relu:
        return None
    convolve, graph = _ours(operands, fused=False), Graph(io_data_type=torch.bfloat16)
    convolved, bias = graph.tensor_like(convolve()), graph.tensor_like(operands.bias)
    result = _bias_and_relu(graph, convolved, bias).set_output(True)
    graph.build()
    return lambda: graph.execute({bias: operands.bias, convolved: convolve()})[result]


PEERS = {"pytorch": _pytorch, "cudnn_graph": _cudnn_graph, "unfused": _unfused}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    operands = Operands(workload)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected = operands.in_pytorch(operands.x.float(), operands.w.float(), operands.dy.float())
    # Our float32 is not rounded to TF32 either.
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        results = contest(
            _ours(operands, fused=workload.bias_and_relu),
            {name: functools.partial(PEERS[name], operands) for name in peers},
            lambda who, found: check_close(found, expected, who),
            work=2 * operands.dy.numel() * operands.w[0].numel() / 1e12,
        )
    yield Row(suite, workload, "TFLOP/s", *results)
