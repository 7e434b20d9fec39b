"""A workload through PyTorch's backends. None stands for one that a backend cannot express."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from hipdnn_py.tools.bench.attention.workloads import Inputs, Pass, Workload


def sdpa_pass(
    backend: SDPBackend, workload: Workload, inputs: Inputs, backward: bool
) -> Pass | None:
    if workload.packed or workload.window or workload.alibi or workload.soft_cap:
        return None
    has_two_head_dims = workload.v_dim != workload.head_dim
    if backend == SDPBackend.FLASH_ATTENTION and (workload.bias or has_two_head_dims):
        return None
    is_grouped = workload.kv_heads != workload.heads
    if backend == SDPBackend.EFFICIENT_ATTENTION and is_grouped:
        return None

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                q, k, v, inputs.bias, workload.dropout, workload.causal, enable_gqa=is_grouped
            )

    return _pass_of(attend, inputs, backward)


def flex_pass(workload: Workload, inputs: Inputs, backward: bool) -> Pass | None:
    if workload.packed or workload.dropout:
        return None
    # Past a few shapes, Dynamo would stop compiling and run the unfused form.
    torch.compiler.reset()
    torch._functorch.config.donated_buffer = False  # Or backward could run only once.

    def is_visible(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        is_past = query >= key
        return is_past & (query - key < workload.window) if workload.window else is_past

    def modified(score: Tensor, batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        if workload.soft_cap:
            score = workload.soft_cap * torch.tanh(score / workload.soft_cap)
        if inputs.bias is not None:
            score = score + inputs.bias[0, head, query, key]
        if workload.alibi:
            score = score - torch.exp2(-8 * (head + 1) / workload.heads) * (query - key)
        return score

    block_mask = None
    if workload.causal:
        create = torch.compile(create_block_mask, dynamic=False)
        block_mask = create(is_visible, None, None, workload.length, workload.length)
    attend = functools.partial(
        torch.compile(flex_attention, dynamic=False),
        score_mod=modified,
        block_mask=block_mask,
        enable_gqa=workload.kv_heads != workload.heads,
    )
    return _pass_of(attend, inputs, backward)


def _pass_of(attend: Callable[..., Tensor], inputs: Inputs, backward: bool) -> Pass:
    """Inputs require gradients in both passes, so that the peers too write their stats."""
    qkv = [tensor.detach().requires_grad_() for tensor in inputs[:3]]
    if not backward:
        return lambda: [attend(*qkv)]
    o = attend(*qkv)
    return lambda: torch.autograd.grad(o, qkv, inputs.do, retain_graph=True)
