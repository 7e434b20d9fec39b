"""A training step of attention, written for NVIDIA's cuDNN frontend. Only the import differs."""

import torch
from torch.nn.functional import scaled_dot_product_attention

import hipdnn_py.cudnn as cudnn

device = "cuda" if torch.cuda.is_available() else "cpu"
batch, length, heads, head_dim = 2, 256, 4, 64
q, k, v, do = torch.randn(4, batch, length, heads, head_dim, device=device).half().transpose(2, 3)
options = {"attn_scale": head_dim**-0.5, "use_causal_mask": True}
handle = cudnn.create_handle()


def run(graph, inputs, outputs):
    """`inputs` has a buffer for each tensor, and `outputs` one to imitate."""
    results = {tensor: torch.empty_like(like) for tensor, like in outputs.items()}
    for tensor, buffer in results.items():
        tensor.set_output(True).set_data_type(buffer.dtype)
        tensor.set_dim(buffer.shape).set_stride(buffer.stride())
    graph.validate()
    graph.build_operation_graph()
    graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    graph.check_support()
    graph.build_plans()
    workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8, device=device)
    graph.execute(inputs | results, workspace, handle=handle)
    return results.values()


with cudnn.graph(handle) as (forward, _):
    inputs = {forward.tensor_like(buffer): buffer for buffer in (q, k, v)}
    results = forward.sdpa(*inputs, generate_stats=True, **options)
    column = torch.empty(batch, heads, length, 1, device=device)
    o, stats = run(forward, inputs, dict(zip(results, (q, column), strict=True)))

with cudnn.graph(handle) as (backward, _):
    inputs = {backward.tensor_like(buffer): buffer for buffer in (q, k, v, o, do, stats)}
    results = backward.sdpa_backward(*inputs, **options)
    dq, dk, dv = run(backward, inputs, dict(zip(results, (q, k, v), strict=True)))

exact = q.double().requires_grad_()
scaled_dot_product_attention(exact, k.double(), v.double(), is_causal=True).backward(do.double())
error = ((dq - exact.grad).norm() / exact.grad.norm()).item()
assert error < 2e-3
print(f"Relative error of dQ: {error:.1e}")
