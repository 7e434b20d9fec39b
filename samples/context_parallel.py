"""Causal attention over a sequence that is split across ranks, forward and backward.

Run it with: torchrun --standalone --nproc-per-node 2 samples/context_parallel.py
"""

import os

import torch
import torch.distributed as distributed

from hipdnn_py.pytorch import context_parallel_attention, gather_sequence, shard_sequence

has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if has_gpus else "cpu")
distributed.init_process_group(
    "nccl" if has_gpus else "gloo", device_id=device if has_gpus else None
)
torch.manual_seed(0)  # So that every rank can check against the whole.
tokens = distributed.get_world_size() * (4096 if has_gpus else 64)
whole = torch.randn(3, 1, 8, tokens, 128, dtype=torch.bfloat16, device=device).requires_grad_()

own = shard_sequence(whole, dim=3).detach().requires_grad_()
context_parallel_attention(*own, is_causal=True).square().sum().backward()

torch.nn.functional.scaled_dot_product_attention(*whole, is_causal=True).square().sum().backward()
error = (gather_sequence(own.grad, dim=3) - whole.grad).float().norm() / whole.grad.float().norm()
if distributed.get_rank() == 0:
    print(f"Relative error of the gradients: {error:.1e}")
assert error < 2e-2
distributed.destroy_process_group()
