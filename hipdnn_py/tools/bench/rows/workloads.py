"""Each op of `bench rows`, as a graph and in PyTorch, and the sizes at which it is timed."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import torch
from torch.nn import functional

from hipdnn_py import Graph, ReductionMode, Tensor

EPSILON = 1e-5
GROUPS = 32
LINEAR_LOSS = "linear + cross-entropy"  # Its dims are the tokens, the features and the classes.
_ELEMENTS = 2**28  # In bfloat16 that is ten times the L2 cache of an H200.

Buffers = list[torch.Tensor]


@attrs.frozen
class Workload:
    op: str
    dims: tuple[int, ...]  # Of the first input.
    with_gradients: bool = False

    @property
    def label(self) -> str:
        passes = "both passes" if self.with_gradients else "forward"
        return f"{self.op}, {'x'.join(map(str, self.dims))}, {passes}"


class Op(NamedTuple):
    inputs: Callable[[Sequence[int]], Buffers]  # From the dims of the first.
    declare: Callable[..., Tensor | list[Tensor]] | None  # None for the linear loss.
    in_pytorch: Callable[..., torch.Tensor | Buffers]


# Inputs


def random_tensor(*dims: int) -> torch.Tensor:
    return torch.randn(dims, dtype=torch.bfloat16, device="cuda")


def _indices(count: int, limit: int) -> torch.Tensor:
    return torch.randint(limit, [count], device="cuda")


def _rows(tensors: int, parameters: int) -> Callable[[Sequence[int]], Buffers]:
    return lambda dims: [random_tensor(*one) for one in [dims] * tensors + [dims[-1:]] * parameters]


def _image(parameters: int) -> Callable[[Sequence[int]], Buffers]:
    def inputs(dims: Sequence[int]) -> Buffers:
        x = random_tensor(*dims).contiguous(memory_format=torch.channels_last)
        return [x, *(random_tensor(dims[1]) for _ in range(parameters))]

    return inputs


def _heads_and_tables(dims: Sequence[int]) -> Buffers:
    angles = random_tensor(dims[1], 1, dims[3] // 2)
    return [random_tensor(*dims), angles.cos(), angles.sin()]


def _linear_loss_inputs(dims: Sequence[int]) -> Buffers:
    tokens, features, classes = dims
    matrix = random_tensor(classes, features) * features**-0.5
    return [random_tensor(tokens, features), matrix, _indices(tokens, classes)]


# The ops that take more than one call


def _residual_norm(graph: Graph, x: Tensor, residual: Tensor, scale: Tensor) -> list[Tensor]:
    total = graph.add(x, residual)
    return [graph.rmsnorm(total, scale, epsilon=EPSILON)[0], total]


def _residual_norm_in_pytorch(*inputs: torch.Tensor) -> Buffers:
    total = inputs[0] + inputs[1]
    return [_rms_norm_in_pytorch(total, inputs[2]), total]


def _rms_norm_in_pytorch(x: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, scale.shape, scale, EPSILON)


def _layer_norm_in_pytorch(x: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
    scale, bias = parameters
    return functional.layer_norm(x, scale.shape, scale, bias, EPSILON)


def _layer_norm_from_primitives(graph: Graph, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    def mean(terms: Tensor) -> Tensor:
        return graph.reduction(terms, mode=ReductionMode.AVG, axis=-1)

    centred = x - mean(x)
    return centred * graph.rsqrt(mean(centred * centred) + EPSILON) * scale + bias


def rope_in_pytorch(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


OPS = {
    "RMS norm": Op(
        _rows(1, 1), lambda g, *t: g.rmsnorm(*t, epsilon=EPSILON)[0], _rms_norm_in_pytorch
    ),
    "residual + RMS norm": Op(_rows(2, 1), _residual_norm, _residual_norm_in_pytorch),
    "layer norm": Op(
        _rows(1, 2), lambda g, *t: g.layernorm(*t, epsilon=EPSILON)[0], _layer_norm_in_pytorch
    ),
    "layer norm from primitives": Op(
        _rows(1, 2), _layer_norm_from_primitives, _layer_norm_in_pytorch
    ),
    "softmax": Op(_rows(1, 0), lambda g, x: g.softmax(x), lambda x: x.softmax(-1)),
    "cross-entropy": Op(
        lambda dims: [random_tensor(*dims), _indices(*dims)],
        lambda g, *t: g.cross_entropy(*t),
        functional.cross_entropy,
    ),
    LINEAR_LOSS: Op(
        _linear_loss_inputs,
        None,
        lambda x, matrix, labels: functional.cross_entropy((x @ matrix.mT).float(), labels),
    ),
    "group norm + SiLU": Op(
        _image(2),
        lambda g, *t: g.swish(g.groupnorm(*t, groups=GROUPS, epsilon=EPSILON)[0]),
        lambda x, *p: functional.silu(functional.group_norm(x, GROUPS, *p)),
    ),
    "batch norm + ReLU": Op(
        _image(2),
        lambda g, *t: g.relu(g.batchnorm(*t, epsilon=EPSILON)[0]),
        lambda x, scale, bias: functional.batch_norm(x, None, None, scale, bias, True).relu(),
    ),
    "RoPE": Op(
        _heads_and_tables, lambda g, x, cos, sin: g.rope(x, cos=cos, sin=sin), rope_in_pytorch
    ),
    "concatenate": Op(_rows(2, 0), lambda g, *t: g.concatenate(t, 1), lambda *t: torch.cat(t, 1)),
    "embedding": Op(
        lambda dims: [random_tensor(*dims), _indices(dims[0], dims[0])],
        lambda g, *t: g.embedding(*t),
        lambda table, indices: functional.embedding(indices, table),
    ),
    "max pool": Op(
        _image(0),
        lambda g, x: g.max_pool(x, [3, 3], stride=2, padding=1),
        lambda x: functional.max_pool2d(x, 3, 2, 1),
    ),
    "average pool": Op(
        _image(0), lambda g, x: g.avg_pool(x, [2, 2]), lambda x: functional.avg_pool2d(x, 2)
    ),
}


def _sized(op: str, *inner_dims: Sequence[int], is_forward_only: bool = False) -> list[Workload]:
    return [
        Workload(op, (_ELEMENTS // math.prod(dims), *dims), with_gradients)
        for with_gradients in ((False,) if is_forward_only else (False, True))
        for dims in inner_dims
    ]


SUITES = {
    "norms": [
        *_sized("RMS norm", [128], [4096], [16384]),
        *_sized("residual + RMS norm", [4096]),
        *_sized("layer norm", [768], [1024], [5120]),
        *_sized("layer norm from primitives", [1024]),
    ],
    "classes": [
        *_sized("softmax", [1024], [50257], [50304]),
        *_sized("cross-entropy", [32000], [151936], [201088]),
    ],
    "images": [
        *_sized("group norm + SiLU", [320, 64, 64], [512, 128, 128]),
        *_sized("batch norm + ReLU", [64, 112, 112], [1024, 14, 14]),
    ],
    "linear_loss": [Workload(LINEAR_LOSS, (8192, width, 128256), True) for width in (2048, 4096)],
    "copies": [
        *_sized("RoPE", [4096, 32, 128], is_forward_only=True),
        *_sized("concatenate", [4096], is_forward_only=True),
        *_sized("embedding", [4096], is_forward_only=True),
        *_sized("max pool", [64, 112, 112], is_forward_only=True),
        *_sized("average pool", [256, 56, 56], is_forward_only=True),
    ],
}
