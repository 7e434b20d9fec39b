"""Attention forward and backward, written for NVIDIA's cuDNN frontend. Only the import differs."""

import torch
from torch.nn.functional import scaled_dot_product_attention

import hipdnn_py.cudnn as cudnn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, TOKENS, HEADS, HEAD_DIM = 2, 256, 4, 64
OPTIONS = {"attn_scale": HEAD_DIM**-0.5, "use_causal_mask": True}
handle = cudnn.create_handle()


def random_activations() -> torch.Tensor:
    values = torch.randn(BATCH, TOKENS, HEADS, HEAD_DIM, dtype=torch.float16, device=DEVICE)
    return values.transpose(1, 2)


def build_and_run(
    graph: cudnn.pygraph,
    inputs: dict[cudnn.tensor, torch.Tensor],
    outputs: dict[cudnn.tensor, torch.Tensor],
) -> None:
    """Both dicts map the graph's tensors to their buffers."""
    for tensor, buffer in outputs.items():
        tensor.set_output(True).set_data_type(buffer.dtype)
        tensor.set_dim(buffer.shape).set_stride(buffer.stride())
    graph.validate()
    graph.build_operation_graph()
    graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    graph.check_support()
    graph.build_plans()
    workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8, device=DEVICE)
    graph.execute(inputs | outputs, workspace, handle=handle)


q, k, v, do = (random_activations() for _ in range(4))
o, dq, dk, dv = (torch.empty_like(q) for _ in range(4))
stats = torch.empty(BATCH, HEADS, TOKENS, 1, device=DEVICE)

with cudnn.graph(handle) as (forward, _):
    inputs = {forward.tensor_like(buffer): buffer for buffer in (q, k, v)}
    o_tensor, stats_tensor = forward.sdpa(*inputs.keys(), generate_stats=True, **OPTIONS)
    build_and_run(forward, inputs, {o_tensor: o, stats_tensor: stats})

with cudnn.graph(handle) as (backward, _):
    inputs = {backward.tensor_like(buffer): buffer for buffer in (q, k, v, o, do, stats)}
    dq_tensor, dk_tensor, dv_tensor = backward.sdpa_backward(*inputs.keys(), **OPTIONS)
    build_and_run(backward, inputs, {dq_tensor: dq, dk_tensor: dk, dv_tensor: dv})

q64 = q.double().requires_grad_()
scaled_dot_product_attention(q64, k.double(), v.double(), is_causal=True).backward(do.double())
error = float((dq - q64.grad).norm() / q64.grad.norm())
print(f"Relative error of dQ: {error:.1e}")
assert error < 2e-3
