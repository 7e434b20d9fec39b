"""A layer of experts with SwiGLU as one graph, whose routing never leaves the device."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn
from hipdnn_py import MoeGroupedMatmulMode as Mode

if torch.cuda.is_available():
    DEVICE, TOKENS, HIDDEN, INNER, EXPERTS, TOP_K = "cuda", 4096, 2048, 1024, 64, 8
else:
    DEVICE, TOKENS, HIDDEN, INNER, EXPERTS, TOP_K = "cpu", 50, 32, 16, 6, 2


def random_tensor(*dims: int) -> torch.Tensor:
    return torch.randn(dims, dtype=torch.bfloat16, device=DEVICE) * dims[-1] ** -0.5


x = random_tensor(1, TOKENS, HIDDEN) * HIDDEN**0.5
gate_and_up, down = random_tensor(EXPERTS, 2 * INNER, HIDDEN), random_tensor(EXPERTS, HIDDEN, INNER)
scores, chosen = torch.rand(1, TOKENS, EXPERTS, device=DEVICE).topk(TOP_K)

# Each of a token's choices becomes a row, and the rows are sorted by expert.
experts, order = chosen.flatten().sort()
buffers = {
    "x": x,
    "gate_and_up": gate_and_up.mT,
    "down": down.mT,
    "starts": torch.searchsorted(experts, torch.arange(EXPERTS, device=DEVICE)),
    "token": (order // TOP_K).view(1, -1, 1),
    "choice": (order % TOP_K).view(1, -1, 1),
    "scores": scores,
}

graph = hipdnn.Graph(io_data_type=torch.bfloat16)
t = {name: graph.tensor_like(buffer, name) for name, buffer in buffers.items()}
both = graph.moe_grouped_matmul(t["x"], t["gate_and_up"], t["starts"], t["token"], mode=Mode.GATHER)
hidden = graph.silu(both[..., :INNER]) * both[..., INNER:]
y = graph.moe_grouped_matmul(
    hidden,
    t["down"],
    t["starts"],
    t["token"],
    t["choice"],
    mode=Mode.COMBINE,
    top_k=TOP_K,
    top_k_scores=t["scores"],
).set_output(True)
graph.build()
found = graph.execute(buffers)[y][0]

expected = torch.zeros(TOKENS, HIDDEN, device=DEVICE)
for expert in range(EXPERTS):
    tokens, choices = torch.where(chosen[0] == expert)
    gate, up = (x[0, tokens].float() @ gate_and_up[expert].float().T).chunk(2, 1)
    rows = (functional.silu(gate) * up) @ down[expert].float().T
    expected[tokens] += rows * scores[0, tokens, choices, None]

error = float((found - expected).norm() / expected.norm())
print(f"Relative error: {error:.1e}")
assert error < 1e-2
