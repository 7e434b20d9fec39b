"""Two fused layers with autograd: a linear one with a GELU, and a residual convolution block."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn
from hipdnn_py.pytorch import as_function

device = "cuda" if torch.cuda.is_available() else "cpu"
SCALE = 16 if device == "cuda" else 1


def normal(*dims: int, scale: float = 1.0) -> torch.Tensor:
    values = torch.randn(dims, dtype=torch.bfloat16, device=device) * scale
    layout = torch.channels_last if len(dims) == 4 else torch.contiguous_format
    return values.contiguous(memory_format=layout).requires_grad_()


def linear(graph, x, w, bias):
    return graph.gelu(graph.bias(graph.matmul(x, graph.transpose(w, [1, 0])), bias))


def linear_in_pytorch(x, w, bias):
    return functional.gelu(functional.linear(x, w, bias))


def block(graph, x, w, bias):
    return graph.swish(graph.add(graph.bias(graph.conv_fprop(x, w, padding=1), bias), x))


def block_in_pytorch(x, w, bias):
    return functional.silu(functional.conv2d(x, w, padding=1) + bias + x)


width, channels = 64 * SCALE, 8 * SCALE
LAYERS = {
    (linear, linear_in_pytorch): (
        normal(256 * SCALE, width),
        normal(4 * width, width, scale=width**-0.5),
        normal(4 * width),
    ),
    (block, block_in_pytorch): (
        normal(2 * SCALE, channels, 28, 28),
        normal(channels, channels, 3, 3, scale=channels**-0.5 / 3),
        normal(1, channels, 1, 1),
    ),
}
for (declare, in_pytorch), buffers in LAYERS.items():
    graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
    inputs = [graph.tensor_like(buffer) for buffer in buffers]
    output = declare(graph, *inputs).set_output(True)
    graph.build()
    layer = as_function(graph, inputs, output)

    found = torch.autograd.grad(layer(*buffers).square().sum(), buffers)
    wide = [buffer.float() for buffer in buffers]
    expected = torch.autograd.grad(in_pytorch(*wide).square().sum(), wide)
    error = max(float((a - b).norm() / b.norm()) for a, b in zip(found, expected, strict=True))
    print(f"Relative error of the gradients of {declare.__name__}: {error:.1e}")
    assert error < 1e-2
