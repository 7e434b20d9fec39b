"""Seeded random scripts in cuDNN's API, which run under NVIDIA's module or ours.

Each also states its results in float64, from cuDNN's documented conventions.
"""

import math
import random

import torch
from torch.nn import functional

import hipdnn_py.cudnn as ours
from tests.support.memory import DEVICE

FP8 = torch.float8_e4m3fn
MODES = [ours.heur_mode.A]


class Small:
    """A float32 graph of our module, and its pack."""

    def __init__(self, **settings):
        self.graph, self.pack = ours.pygraph(io_data_type=ours.data_type.FLOAT, **settings), {}

    def given(self, buffer):
        self.pack[tensor := self.graph.tensor_like(buffer)] = buffer
        return tensor

    def output(self, tensor, dtype=torch.float32):
        tensor.set_output(True).set_data_type(dtype)
        self.graph.validate()
        self.pack[tensor] = torch.empty_strided(
            tensor.get_dim(), tensor.get_stride(), dtype=dtype, device=DEVICE
        )
        return self.pack[tensor]

    def result(self, tensor, dtype=torch.float32):
        buffer = self.output(tensor, dtype)
        self.graph.build(MODES)
        self.graph.execute(self.pack, None)
        return buffer


class Script:
    def __init__(self, cudnn, seed, **settings):
        self.cudnn, self.draw = cudnn, random.Random(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.dtype = self.draw.choice((torch.float16, torch.bfloat16))
        types = cudnn.data_type
        self.graph = cudnn.pygraph(
            io_data_type=types.HALF if self.dtype is torch.float16 else types.BFLOAT16,
            intermediate_data_type=types.FLOAT,
            compute_data_type=types.FLOAT,
            **settings,
        )
        self.pack, self.results, self.inferred = {}, {}, []
        self.expected = None  # A function, since it may need the dropout mask of the run.
        self.tolerance = 1.5e-2 if self.dtype is torch.bfloat16 else 2.5e-3
        self.is_repeatable = True  # Else each module has random numbers of its own.
        self.may_trip_nvidia = False  # By one of the faults that docs/guides/porting.md lists.

    def chance(self, probability):
        return self.draw.random() < probability

    def normal(self, *dims, dtype=None):
        return torch.randn(dims, generator=self.generator).to(DEVICE, dtype or self.dtype)

    def input(self, buffer):
        tensor = self.graph.tensor(buffer.shape, buffer.stride(), buffer.dtype)
        self.pack[tensor] = buffer
        return tensor

    def column(self, values, dtype=torch.int32):
        return self.input(torch.tensor(values, dtype=dtype, device=DEVICE).view(-1, 1, 1, 1))

    def host_scalar(self, value, rank=4):
        tensor = self.graph.tensor([1] * rank, [1] * rank, torch.float32, is_pass_by_value=True)
        self.pack[tensor] = torch.full([1] * rank, value)
        return tensor

    def output(self, name, tensor, dtype=None):
        """With the strides that the module infers."""
        tensor.set_output(True).set_data_type(dtype or self.dtype)
        self.inferred.append((name, tensor, dtype or self.dtype))

    def run(self):
        self.graph.build([self.cudnn.heur_mode.A, self.cudnn.heur_mode.FALLBACK])
        for name, tensor, dtype in self.inferred:
            buffer = torch.empty_strided(
                tensor.get_dim(), tensor.get_stride(), dtype=dtype, device=DEVICE
            )
            self.pack[tensor] = buffer.fill_(torch.nan)
            self.results[name] = buffer.double
        size = self.graph.get_workspace_size()
        self.graph.execute(self.pack, torch.full([size], 255, dtype=torch.uint8, device=DEVICE))
        return {name: read() for name, read in self.results.items()}

    def assert_close(self, found, expected):
        assert found.keys() == expected.keys()
        for name, wanted in expected.items():
            is_finite = wanted.isfinite()
            assert torch.equal(found[name][~is_finite], wanted[~is_finite]), name
            error = (found[name] - wanted)[is_finite].norm()
            floor = 0.1 * is_finite.sum() ** 0.5  # For results that cancel to zero.
            assert error <= self.tolerance * (wanted[is_finite].norm() + floor), name


def _epilogue(script, tensor, values):
    graph, cudnn = script.graph, script.cudnn
    for _ in range(script.draw.choice((0, 1, 2, 3))):
        per_channel = [size if axis == 1 else 1 for axis, size in enumerate(values.shape)]
        other = script.normal(*script.draw.choice((per_channel, values.shape)))
        if other.dim() == 4:
            other = other.contiguous(memory_format=torch.channels_last)
        op = script.draw.randrange(7)
        script.may_trip_nvidia = op in (2, 4) and values.dim() == 3
        match op:
            case 0:
                tensor, values = graph.bias(tensor, script.input(other)), values + other
            case 1:
                tensor, values = graph.scale(tensor, script.input(other)), values * other
            case 2:
                tensor, values = graph.relu(tensor, upper_clip=1.5), values.clamp(0, 1.5)
            case 3:
                tensor, values = graph.gelu(tensor), functional.gelu(values)
            case 4:
                tensor, values = graph.leaky_relu(tensor, 0.25), functional.leaky_relu(values, 0.25)
            case 5:
                tensor, values = (
                    graph.mul(tensor, script.host_scalar(0.5, values.dim())),
                    values / 2,
                )
            case 6:
                declared = script.input(other)
                mask = graph.cmp_gt(tensor, declared).set_data_type(cudnn.data_type.BOOLEAN)
                tensor, values = graph.binary_select(tensor, declared, mask), values.maximum(other)
    script.output("result", tensor, script.draw.choice((None, None, torch.float32)))
    expected = {"result": values}
    script.expected = lambda: expected


def matmul(script):
    batch = script.draw.choice((1, 1, 3))
    m, n, k = (8 * script.draw.randint(1, 24) for _ in range(3))
    a = script.normal(batch, m, k) if script.chance(0.8) else script.normal(batch, k, m).mT
    b = script.normal(batch, n, k).mT if script.chance(0.6) else script.normal(batch, k, n)
    b *= k**-0.5
    left, values = script.input(a), a.double()
    if script.chance(0.2):
        left, values = script.graph.relu(left).set_data_type(script.dtype), values.relu()
    _epilogue(script, script.graph.matmul(left, script.input(b)), values @ b.double())


def convolution(script):
    draw, graph = script.draw, script.graph
    rank, groups = draw.choice((2, 2, 2, 3)), draw.choice((1, 1, 1, 2))
    layout = torch.channels_last if rank == 2 else torch.channels_last_3d
    channels, filters = (8 * draw.randint(1, 4) for _ in range(2))
    taps, stride, dilation, before, after = (
        [draw.choice(choices) for _ in range(rank)]
        for choices in ((1, 2, 3), (1, 1, 2), (1, 1, 2), (0, 1), (0, 1))
    )
    options = {"stride": stride, "dilation": dilation, "pre_padding": before, "post_padding": after}
    if script.chance(0.8):
        after = options["padding"] = options.pop("pre_padding")
        del options["post_padding"]
    x = script.normal(draw.randint(1, 3), groups * channels, *(draw.randint(5, 9) for _ in taps))
    w = script.normal(groups * filters, channels, *taps) * (channels * math.prod(taps)) ** -0.5
    x, w = (tensor.contiguous(memory_format=layout) for tensor in (x, w))
    x64, w64 = (tensor.double().requires_grad_() for tensor in (x, w))
    padded = functional.pad(
        x64, [n for pair in zip(before[::-1], after[::-1], strict=True) for n in pair]
    )
    y = getattr(functional, f"conv{rank}d")(padded, w64, None, stride, 0, dilation, groups)
    dy = script.normal(*y.shape).contiguous(memory_format=layout)
    dx, dw = torch.autograd.grad(y, (x64, w64), dy.double())
    match draw.choice(("fprop", "fprop", "dgrad", "wgrad")):
        case "fprop":
            result = graph.conv_fprop(script.input(x), script.input(w), **options)
            return _epilogue(script, result, y.detach())
        case "dgrad":
            result, values = graph.conv_dgrad(script.input(dy), script.input(w), **options), dx
        case "wgrad":
            result, values = graph.conv_wgrad(script.input(x), script.input(dy), **options), dw
    script.output("result", result.set_dim(values.shape))
    script.expected = lambda: {"result": values}
