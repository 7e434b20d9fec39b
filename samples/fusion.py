"""A gated MLP with its norm and residual, as one plan that updates x in place."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn

device = "cuda" if torch.cuda.is_available() else "cpu"
TOKENS, WIDTH, HIDDEN = (4096, 4096, 14336) if device == "cuda" else (64, 128, 384)


def normal(rows: int, columns: int) -> torch.Tensor:
    return torch.randn(rows, columns, dtype=torch.bfloat16, device=device)


buffers = {
    "x": normal(TOKENS, WIDTH),
    "gate": normal(WIDTH, HIDDEN) * WIDTH**-0.5,
    "up": normal(WIDTH, HIDDEN) * WIDTH**-0.5,
    "down": normal(HIDDEN, WIDTH) * HIDDEN**-0.5,
}

# Intermediates are FLOAT by default. A matmul runs on the tensor cores if its operands are 16-bit.
graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
x, gate, up, down = (graph.tensor_like(buffer, name) for name, buffer in buffers.items())
norm = graph.reduction(x, mode=hipdnn.ReductionMode.NORM2, name="norm").set_dim([TOKENS, 1])
normed = graph.mul(x, graph.div(WIDTH**0.5, graph.add(norm, 1e-6)))
hidden = graph.mul(
    graph.swish(graph.matmul(normed, gate, name="gate")), graph.matmul(normed, up, name="up")
)
y = graph.add(graph.matmul(hidden, down, name="down"), x).set_output(True)
graph.build()
print(graph.explain())

exact = {name: buffer.float() for name, buffer in buffers.items()}
rows = functional.rms_norm(exact["x"], [WIDTH])
expected = (functional.silu(rows @ exact["gate"]) * (rows @ exact["up"])) @ exact["down"] + exact[
    "x"
]

graph.execute({**buffers, y: buffers["x"]})
error = float((buffers["x"] - expected).norm() / expected.norm())
print(f"\nRelative error against float32 PyTorch: {error:.1e}")
assert error < 1e-2
