"""A layer of experts of Transformers, on our grouped matmul. It never waits for the device."""

from typing import Any

import torch

from hipdnn_py.pytorch.grouped import grouped_mm


def experts(
    layer: Any, hidden_states: torch.Tensor, top_k_index: torch.Tensor, top_k_weights: torch.Tensor
) -> torch.Tensor:
    """Each of a token's choices becomes a row, and the rows are sorted by expert.

    Under expert parallelism, a choice of another rank's expert has a number past the last. Those
    rows come last, and are left over.
    """
    tokens, top_k = top_k_index.shape
    chosen, order = top_k_index.flatten().sort(stable=True)
    numbers = torch.arange(layer.num_experts, device=chosen.device)
    ends = torch.searchsorted(chosen, numbers, right=True, out_int32=True)
    owners = chosen.clamp(max=layer.num_experts - 1)

    def projected(rows: torch.Tensor, name: str) -> torch.Tensor:
        weight = getattr(layer, name)
        weight = weight if layer.is_transposed else weight.mT
        rows = grouped_mm(rows.to(weight.dtype), weight, offs=ends)
        return rows + getattr(layer, f"{name}_bias")[owners] if layer.has_bias else rows

    rows = hidden_states[order // top_k]
    if layer.has_gate:
        rows = layer._apply_gate(projected(rows, "gate_up_proj"))
    else:
        rows = layer.act_fn(projected(rows, "up_proj"))
    rows = projected(rows, "down_proj")
    if layer.has_post_expert_norm:
        rows = layer._apply_post_expert_norm(rows, owners)
    by_token = rows[order.argsort()].view(tokens, top_k, rows.shape[1])
    if layer._is_expert_parallel:
        by_token = by_token.where((top_k_index < layer.num_experts)[..., None], 0)
    return (by_token * top_k_weights[..., None]).sum(1).to(hidden_states.dtype)
