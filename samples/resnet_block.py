"""A training step of a ResNet block as one graph: batch norms, running statistics and gradients."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn

if torch.cuda.is_available():
    DEVICE, IMAGES, CHANNELS, SIZE = "cuda", 32, 128, 28
else:
    DEVICE, IMAGES, CHANNELS, SIZE = "cpu", 4, 8, 8
LAYERS, MOMENTUM = (1, 2), 0.1


def random_tensor(*dims: int, scale: float = 1.0) -> torch.Tensor:
    """It is float32, since in 16 bits a ReLU near 0 would open for one side and not the other."""
    values = torch.randn(dims, device=DEVICE) * scale
    return values.contiguous(memory_format=torch.channels_last) if len(dims) == 4 else values


parameters = {"x": random_tensor(IMAGES, CHANNELS, SIZE, SIZE)}
running = {}
for layer in LAYERS:
    parameters[f"w{layer}"] = random_tensor(CHANNELS, CHANNELS, 3, 3, scale=CHANNELS**-0.5 / 3)
    parameters[f"scale{layer}"] = 1 + random_tensor(CHANNELS, scale=0.1)
    parameters[f"bias{layer}"] = random_tensor(CHANNELS, scale=0.1)
    running[f"mean{layer}"] = torch.zeros(CHANNELS, device=DEVICE)
    running[f"variance{layer}"] = torch.ones(CHANNELS, device=DEVICE)
dy = random_tensor(IMAGES, CHANNELS, SIZE, SIZE)

# The step in PyTorch, in float64.
exact = {name: buffer.double() for name, buffer in (parameters | running).items()}
leaves = [exact[name].requires_grad_() for name in parameters]
result = exact["x"]
for layer in LAYERS:
    operands = [exact[f"{name}{layer}"] for name in ("mean", "variance", "scale", "bias")]
    result = functional.conv2d(result, exact[f"w{layer}"], padding=1)
    result = functional.batch_norm(result, *operands, training=True, momentum=MOMENTUM)
    result = (result + exact["x"] if layer == 2 else result).relu()
expected = [result.detach(), *torch.autograd.grad(result, leaves, dy.double())]
expected += [exact[name] for name in running]

# The same as a graph.
graph = hipdnn.Graph(io_data_type=torch.float32)
buffers = parameters | running | {"dy": dy}
t = {name: graph.tensor_like(buffer, name) for name, buffer in buffers.items()}
pack = {t[name]: buffer for name, buffer in buffers.items()}
y = t["x"]
for layer in LAYERS:
    y, _, _, next_mean, next_variance = graph.batchnorm(
        graph.conv_fprop(y, t[f"w{layer}"], padding=1),
        t[f"scale{layer}"],
        t[f"bias{layer}"],
        prev_running_mean=t[f"mean{layer}"],
        prev_running_variance=t[f"variance{layer}"],
        momentum=MOMENTUM,
    )
    y = graph.relu(y + t["x"] if layer == 2 else y)
    # The next running statistics go into the buffers of the previous ones.
    pack[next_mean.set_output(True)] = running[f"mean{layer}"]
    pack[next_variance.set_output(True)] = running[f"variance{layer}"]
outputs = [y, *graph.gradients(y, [t[name] for name in parameters], t["dy"])]
for output in outputs:
    output.set_output(True)
graph.build()
results = graph.execute(pack)

found = [*(results[output] for output in outputs), *running.values()]
error = max(float((a - b).norm() / b.norm()) for a, b in zip(found, expected, strict=True))
print(f"Relative error of the result, the gradients and the running statistics: {error:.1e}")
assert error < 1e-2
