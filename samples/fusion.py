"""A gated MLP with its RMS norm and its residual, as one graph that updates x in place."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn

if torch.cuda.is_available():
    DEVICE, TOKENS, WIDTH, HIDDEN = "cuda", 4096, 4096, 14336
else:
    DEVICE, TOKENS, WIDTH, HIDDEN = "cpu", 64, 128, 384
EPSILON = 1e-6


def random_matrix(rows: int, columns: int) -> torch.Tensor:
    return torch.randn(rows, columns, dtype=torch.bfloat16, device=DEVICE)


def mlp_in_pytorch(
    x: torch.Tensor, gate: torch.Tensor, up: torch.Tensor, down: torch.Tensor
) -> torch.Tensor:
    normed = functional.rms_norm(x, [WIDTH], eps=EPSILON)
    hidden = functional.silu(normed @ gate) * (normed @ up)
    return hidden @ down + x


buffers = {
    "x": random_matrix(TOKENS, WIDTH),
    "gate": random_matrix(WIDTH, HIDDEN) * WIDTH**-0.5,
    "up": random_matrix(WIDTH, HIDDEN) * WIDTH**-0.5,
    "down": random_matrix(HIDDEN, WIDTH) * HIDDEN**-0.5,
}
expected = mlp_in_pytorch(*(buffer.float() for buffer in buffers.values()))

graph = hipdnn.Graph(io_data_type=torch.bfloat16)
x, gate, up, down = (graph.tensor_like(buffer, name) for name, buffer in buffers.items())
mean_square = graph.reduction(x * x, mode=hipdnn.ReductionMode.AVG, axis=-1)
normed = x * graph.rsqrt(mean_square + EPSILON)
hidden = graph.silu(normed @ gate) * (normed @ up)
y = (hidden @ down + x).set_output(True)
graph.build()
print(graph.explain())

# The output gets the buffer of x, and so overwrites it.
graph.execute({**buffers, y: buffers["x"]})

error = float((buffers["x"] - expected).norm() / expected.norm())
print(f"\nRelative error against float32 PyTorch: {error:.1e}")
assert error < 1e-2
