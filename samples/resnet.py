"""A ResNet bottleneck block for inference, as one graph: four convolutions in four launches.

Each batch norm is taken to be folded into the filters and the bias before it.
"""

from typing import NamedTuple

import torch
from torch.nn import functional

import hipdnn_py as hipdnn

if torch.cuda.is_available():
    DEVICE, BATCH, CHANNELS, IMAGE_SIZE = "cuda", 128, 256, 56
else:
    DEVICE, BATCH, CHANNELS, IMAGE_SIZE = "cpu", 2, 32, 14


class Layer(NamedTuple):
    inputs: int
    outputs: int
    filter_size: int
    stride: int


LAYERS = {
    "narrow": Layer(inputs=CHANNELS, outputs=CHANNELS // 2, filter_size=1, stride=1),
    "mix": Layer(inputs=CHANNELS // 2, outputs=CHANNELS // 2, filter_size=3, stride=2),
    "widen": Layer(inputs=CHANNELS // 2, outputs=2 * CHANNELS, filter_size=1, stride=1),
    "shortcut": Layer(inputs=CHANNELS, outputs=2 * CHANNELS, filter_size=1, stride=2),
}


def random_channels_last(*dims: int, scale: float = 1.0) -> torch.Tensor:
    values = torch.randn(dims, dtype=torch.bfloat16, device=DEVICE) * scale
    return values.contiguous(memory_format=torch.channels_last)


buffers = {"x": random_channels_last(BATCH, CHANNELS, IMAGE_SIZE, IMAGE_SIZE)}
for name, layer in LAYERS.items():
    filter_dims = (layer.outputs, layer.inputs, layer.filter_size, layer.filter_size)
    scale = layer.inputs**-0.5 / layer.filter_size
    buffers[f"{name}.w"] = random_channels_last(*filter_dims, scale=scale)
    buffers[f"{name}.bias"] = random_channels_last(1, layer.outputs, 1, 1)

graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
tensors = {name: graph.tensor_like(buffer, name) for name, buffer in buffers.items()}


def convolve(name: str, x: hipdnn.Tensor) -> hipdnn.Tensor:
    layer, w, bias = LAYERS[name], tensors[f"{name}.w"], tensors[f"{name}.bias"]
    padding = layer.filter_size // 2
    return graph.conv_fprop(x, w, padding=padding, stride=layer.stride, name=name) + bias


shortcut = convolve("shortcut", tensors["x"])
hidden = graph.relu(convolve("narrow", tensors["x"]))
hidden = graph.relu(convolve("mix", hidden))
y = graph.relu(convolve("widen", hidden) + shortcut).set_output(True)
graph.build()
print(graph.explain())
found = graph.execute(buffers)[y]


def convolve_in_pytorch(name: str, x: torch.Tensor) -> torch.Tensor:
    layer, w, bias = LAYERS[name], buffers[f"{name}.w"].float(), buffers[f"{name}.bias"].float()
    return functional.conv2d(x, w, padding=layer.filter_size // 2, stride=layer.stride) + bias


x32 = buffers["x"].float()
hidden32 = convolve_in_pytorch("narrow", x32).relu()
hidden32 = convolve_in_pytorch("mix", hidden32).relu()
expected = (convolve_in_pytorch("widen", hidden32) + convolve_in_pytorch("shortcut", x32)).relu()

error = float((found - expected).norm() / expected.norm())
print(f"\nRelative error against float32 PyTorch: {error:.1e}")
assert error < 1e-2
