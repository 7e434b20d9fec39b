"""The attention of one Llama-3-8B layer, forward and backward: built, checked and timed."""

import time
from collections.abc import Callable

import torch

import hipdnn_py as hipdnn

on_gpu = torch.cuda.is_available()
if on_gpu:
    device, tokens, heads, kv_heads, head_dim = "cuda", 8192, 32, 8, 128
    print(f"Llama-3-8B attention over {tokens} tokens, on {torch.cuda.get_device_name()}.\n")
else:
    device, tokens, heads, kv_heads, head_dim = "cpu", 256, 8, 2, 64
    print("No GPU found: running a small attention on the reference backend.\n")


def activations(head_count: int) -> torch.Tensor:
    """Dims are always [batch, heads, tokens, head dim]; strides say that tokens come first."""
    values = torch.randn(1, tokens, head_count, head_dim, dtype=torch.bfloat16, device=device)
    return values.transpose(1, 2)


inputs = {"q": activations(heads), "k": activations(kv_heads), "v": activations(kv_heads)}

forward = hipdnn.Graph(io_data_type=torch.bfloat16)
q, k, v = (forward.tensor_like(buffer, name) for name, buffer in inputs.items())
o, stats = forward.sdpa(q, k, v, causal_mask=True, generate_stats=True)
o.set_output(True)
stats.set_output(True)
forward.build()
outputs = forward.execute(inputs)
print(forward.explain(), "\n")

saved = inputs | {"o": outputs[o], "do": activations(heads), "stats": outputs[stats]}
backward = hipdnn.Graph(io_data_type=torch.bfloat16)
tensors = [backward.tensor_like(buffer, name) for name, buffer in saved.items()]
dq, dk, dv = (t.set_output(True) for t in backward.sdpa_backward(*tensors, causal_mask=True))
backward.build()
outputs |= backward.execute(saved)
print(backward.explain(), "\n")

# Check the first K and V head, and the query heads that share it, against unfused float32.
group = heads // kv_heads
q32 = inputs["q"][:, :group].float().requires_grad_()
k32, v32 = (inputs[name][:, :1].float().requires_grad_() for name in "kv")
future = torch.ones(tokens, tokens, dtype=torch.bool, device=device).triu(1)
o32 = (q32 @ k32.mT / head_dim**0.5).masked_fill(future, -torch.inf).softmax(-1) @ v32
o32.backward(saved["do"][:, :group].float())
for tensor, expected in ((o, o32.detach()), (dq, q32.grad), (dk, k32.grad), (dv, v32.grad)):
    error = (outputs[tensor][:, : expected.shape[1]] - expected).norm() / expected.norm()
    print(f"{tensor.name}: relative error {error:.1e}")
    assert error < 5e-3


def seconds(run: Callable[[], object], repeats: int = 20) -> float:
    run()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        run()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


if on_gpu:
    operations = 4 * heads * head_dim * tokens * (tokens + 1) / 2
    for name, elapsed, work in (
        ("forward", seconds(lambda: forward.execute(inputs)), operations),
        ("backward", seconds(lambda: backward.execute(saved)), 2.5 * operations),
    ):
        print(f"{name}: {elapsed * 1e3:.2f} ms, {work / elapsed / 1e12:.0f} TFLOP/s")
