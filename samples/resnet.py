"""A ResNet bottleneck block for inference, as one graph: four convolutions in four launches."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn

device = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, CHANNELS, SIZE = (128, 256, 56) if device == "cuda" else (2, 32, 14)


def normal(*dims: int, scale: float = 1.0) -> torch.Tensor:
    values = torch.randn(dims, dtype=torch.bfloat16, device=device) * scale
    return values.contiguous(memory_format=torch.channels_last)


# For each layer: channels in and out, taps and stride. Batch norm is folded into filters and bias.
LAYERS = {
    "narrow": (CHANNELS, CHANNELS // 2, 1, 1),
    "mix": (CHANNELS // 2, CHANNELS // 2, 3, 2),
    "widen": (CHANNELS // 2, 2 * CHANNELS, 1, 1),
    "shortcut": (CHANNELS, 2 * CHANNELS, 1, 2),
}
buffers = {"x": normal(BATCH, CHANNELS, SIZE, SIZE)}
for name, (channels, filters, taps, _) in LAYERS.items():
    buffers[f"{name}.w"] = normal(filters, channels, taps, taps, scale=channels**-0.5 / taps)
    buffers[f"{name}.bias"] = normal(1, filters, 1, 1)

graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
tensors = {name: graph.tensor_like(buffer, name) for name, buffer in buffers.items()}


def layer(name: str, x: hipdnn.Tensor) -> hipdnn.Tensor:
    _, _, taps, stride = LAYERS[name]
    y = graph.conv_fprop(x, tensors[f"{name}.w"], padding=taps // 2, stride=stride, name=name)
    return graph.bias(y, tensors[f"{name}.bias"])


shortcut = layer("shortcut", tensors["x"])
main = layer("widen", graph.relu(layer("mix", graph.relu(layer("narrow", tensors["x"])))))
y = graph.relu(graph.add(main, shortcut)).set_output(True)
graph.build()
print(graph.explain())


def in_pytorch(name: str, x: torch.Tensor) -> torch.Tensor:
    _, _, taps, stride = LAYERS[name]
    w, bias = (buffers[f"{name}.{part}"].float() for part in ("w", "bias"))
    return functional.conv2d(x, w, bias.flatten(), stride, taps // 2)


image = buffers["x"].float()
hidden = in_pytorch("mix", in_pytorch("narrow", image).relu()).relu()
expected = (in_pytorch("widen", hidden) + in_pytorch("shortcut", image)).relu()
error = float((graph.execute(buffers)[y] - expected).norm() / expected.norm())
print(f"\nRelative error against float32 PyTorch: {error:.1e}")
assert error < 1e-2
