"""Two fused layers with autograd: a linear layer with a GELU, and a residual convolution block."""

from collections.abc import Callable

import torch
from torch.nn import functional

import hipdnn_py as hipdnn
from hipdnn_py.pytorch import as_function

if torch.cuda.is_available():
    DEVICE, TOKENS, WIDTH, IMAGES, CHANNELS = "cuda", 4096, 1024, 32, 128
else:
    DEVICE, TOKENS, WIDTH, IMAGES, CHANNELS = "cpu", 256, 64, 2, 8

Layer = Callable[..., torch.Tensor]


def random_tensor(*dims: int, scale: float = 1.0) -> torch.Tensor:
    """Images and filters are channels-last, which is the fast layout for a convolution."""
    values = torch.randn(dims, dtype=torch.bfloat16, device=DEVICE) * scale
    layout = torch.channels_last if len(dims) == 4 else torch.contiguous_format
    return values.contiguous(memory_format=layout).requires_grad_()


def check_gradients(name: str, fused: Layer, unfused: Layer, buffers: list[torch.Tensor]) -> None:
    found = torch.autograd.grad(fused(*buffers).square().sum(), buffers)
    in_float32 = [buffer.float() for buffer in buffers]
    expected = torch.autograd.grad(unfused(*in_float32).square().sum(), in_float32)
    error = max(float((a - b).norm() / b.norm()) for a, b in zip(found, expected, strict=True))
    print(f"Relative error of the gradients of {name}: {error:.1e}")
    assert error < 1e-2


def linear_in_pytorch(x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return functional.gelu(functional.linear(x, w, bias))


def block_in_pytorch(x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return functional.silu(functional.conv2d(x, w, padding=1) + bias + x)


# The linear layer.
buffers = [
    random_tensor(TOKENS, WIDTH),
    random_tensor(4 * WIDTH, WIDTH, scale=WIDTH**-0.5),
    random_tensor(4 * WIDTH),
]
graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
x, w, bias = (graph.tensor_like(buffer) for buffer in buffers)
y = graph.gelu(x @ w.mT + bias).set_output(True)
graph.build()
linear = as_function(graph, inputs=[x, w, bias], outputs=y)
check_gradients("the linear layer", linear, linear_in_pytorch, buffers)

# The convolution block.
buffers = [
    random_tensor(IMAGES, CHANNELS, 28, 28),
    random_tensor(CHANNELS, CHANNELS, 3, 3, scale=CHANNELS**-0.5 / 3),
    random_tensor(1, CHANNELS, 1, 1),
]
graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
x, w, bias = (graph.tensor_like(buffer) for buffer in buffers)
y = graph.silu(graph.conv_fprop(x, w, padding=1) + bias + x).set_output(True)
graph.build()
block = as_function(graph, inputs=[x, w, bias], outputs=y)
check_gradients("the convolution block", block, block_in_pytorch, buffers)
