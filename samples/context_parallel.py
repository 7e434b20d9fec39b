"""Causal attention over a sequence that is split across ranks, forward and backward.

Run it with: torchrun --standalone --nproc-per-node 2 samples/context_parallel.py
"""

import os

import torch
import torch.distributed as distributed
from torch.nn.functional import scaled_dot_product_attention

from hipdnn_py.pytorch import context_parallel_attention, gather_sequence, shard_sequence

if torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"]):
    device, tokens_per_rank = torch.device("cuda", int(os.environ["LOCAL_RANK"])), 4096
    distributed.init_process_group("nccl", device_id=device)
else:
    device, tokens_per_rank = torch.device("cpu"), 64
    distributed.init_process_group("gloo")

# Every rank makes the same whole Q, K and V, so that it can check its results against them.
torch.manual_seed(0)
tokens = tokens_per_rank * distributed.get_world_size()
q, k, v = (
    torch.randn(1, 8, tokens, 128, dtype=torch.bfloat16, device=device, requires_grad=True)
    for _ in range(3)
)

shares = [shard_sequence(whole.detach(), dim=2).requires_grad_() for whole in (q, k, v)]
context_parallel_attention(*shares, is_causal=True).square().sum().backward()
found = torch.stack([gather_sequence(share.grad, dim=2) for share in shares]).float()

scaled_dot_product_attention(q, k, v, is_causal=True).square().sum().backward()
expected = torch.stack([q.grad, k.grad, v.grad]).float()

error = float((found - expected).norm() / expected.norm())
if distributed.get_rank() == 0:
    print(f"Relative error of the gradients: {error:.1e}")
assert error < 2e-2
distributed.destroy_process_group()
