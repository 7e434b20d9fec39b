"""The attention of one Llama-3-8B layer, forward and backward: built, checked and timed."""

import time
from collections.abc import Callable

import torch

import hipdnn_py as hipdnn

ON_GPU = torch.cuda.is_available()
if ON_GPU:
    DEVICE, TOKENS, HEADS, KV_HEADS, HEAD_DIM = "cuda", 8192, 32, 8, 128
    print(f"Llama-3-8B attention over {TOKENS} tokens, on {torch.cuda.get_device_name()}.\n")
else:
    DEVICE, TOKENS, HEADS, KV_HEADS, HEAD_DIM = "cpu", 256, 8, 2, 64
    print("No GPU found: running a small attention on the reference backend.\n")


def random_activations(heads: int) -> torch.Tensor:
    """A model stores [batch, tokens, heads, head dim]. Attention takes a transposed view of it."""
    values = torch.randn(1, TOKENS, heads, HEAD_DIM, dtype=torch.bfloat16, device=DEVICE)
    return values.transpose(1, 2)


# The forward pass. It also returns the softmax's stats, which the backward pass needs.
inputs = {
    "q": random_activations(HEADS),
    "k": random_activations(KV_HEADS),
    "v": random_activations(KV_HEADS),
}
forward = hipdnn.Graph(io_data_type=torch.bfloat16)
q, k, v = (forward.tensor_like(buffer, name) for name, buffer in inputs.items())
o, stats = forward.sdpa(q, k, v, causal_mask=True, generate_stats=True)
o.set_output(True)
stats.set_output(True)
forward.build()
print(forward.explain(), "\n")
outputs = forward.execute(inputs)

# The backward pass, in which `do` is the gradient of the result.
backward_inputs = {
    **inputs,
    "o": outputs[o],
    "do": random_activations(HEADS),
    "stats": outputs[stats],
}
backward = hipdnn.Graph(io_data_type=torch.bfloat16)
tensors = {name: backward.tensor_like(buffer, name) for name, buffer in backward_inputs.items()}
dq, dk, dv = backward.sdpa_backward(**tensors, causal_mask=True)
for gradient in (dq, dk, dv):
    gradient.set_output(True)
backward.build()
print(backward.explain(), "\n")
gradients = backward.execute(backward_inputs)

# Unfused float32 needs much memory, so check only the first K and V head and its query heads.
group = HEADS // KV_HEADS
q32 = inputs["q"][:, :group].float().requires_grad_()
k32 = inputs["k"][:, :1].float().requires_grad_()
v32 = inputs["v"][:, :1].float().requires_grad_()
is_future = torch.ones(TOKENS, TOKENS, dtype=torch.bool, device=DEVICE).triu(1)
scores = (q32 @ k32.mT / HEAD_DIM**0.5).masked_fill(is_future, -torch.inf)
o32 = scores.softmax(-1) @ v32
o32.backward(backward_inputs["do"][:, :group].float())

for name, found, expected in [
    ("O", outputs[o][:, :group], o32.detach()),
    ("dQ", gradients[dq][:, :group], q32.grad),
    ("dK", gradients[dk][:, :1], k32.grad),
    ("dV", gradients[dv][:, :1], v32.grad),
]:
    error = float((found - expected).norm() / expected.norm())
    print(f"Relative error of {name}: {error:.1e}")
    assert error < 5e-3


def print_speed(name: str, run: Callable[[], object], operations: float, repeats: int = 20) -> None:
    run()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        run()
    torch.cuda.synchronize()
    seconds = (time.perf_counter() - start) / repeats
    print(f"{name}: {seconds * 1e3:.2f} ms, {operations / seconds / 1e12:.0f} TFLOP/s")


if ON_GPU:
    # Forward has two matmuls, and backward five. Each multiplies and adds for every visible score.
    visible_scores = HEADS * TOKENS * (TOKENS + 1) / 2
    per_matmul = 2 * HEAD_DIM * visible_scores
    print_speed("forward", lambda: forward.execute(inputs), 2 * per_matmul)
    print_speed("backward", lambda: backward.execute(backward_inputs), 5 * per_matmul)
