"""A layer of experts of Transformers, on our grouped matmul. It never waits for the device."""

from typing import Any

import torch

from hipdnn_py.pytorch.grouped import grouped_mm
from hipdnn_py.pytorch.hugging_face.routing import Routing, spread, summed
from hipdnn_py.pytorch.hugging_face.swiglu import weighted_swiglu


def experts(
    layer: Any, hidden_states: torch.Tensor, top_k_index: torch.Tensor, top_k_weights: torch.Tensor
) -> torch.Tensor:
    """Each of a token's choices becomes a row, and the rows are sorted by expert.

    Under expert parallelism, a choice of another rank's expert has a number past the last. Those
    rows come last, and are left over.
    """
    chosen, order = top_k_index.flatten().sort(stable=True)
    numbers = torch.arange(layer.num_experts, device=chosen.device)
    ends = torch.searchsorted(chosen, numbers, right=True, out_int32=True)
    owners = chosen.clamp(max=layer.num_experts - 1)
    places = torch.empty_like(order).scatter_(
        0, order, torch.arange(len(order), device=order.device)
    )
    routing = Routing(order // top_k_index.shape[1], places.view(top_k_index.shape))
    weights = top_k_weights.flatten().gather(0, order)[:, None]

    def projected(rows: torch.Tensor, name: str) -> torch.Tensor:
        weight = getattr(layer, name)
        weight = weight if layer.is_transposed else weight.mT
        rows = grouped_mm(rows.to(weight.dtype), weight, offs=ends)
        return rows + getattr(layer, f"{name}_bias")[owners] if layer.has_bias else rows

    rows = spread(hidden_states, routing)
    if _is_plain_swiglu(layer):  # What follows the gate is linear, so the weights may come early.
        rows = projected(weighted_swiglu(projected(rows, "gate_up_proj"), weights), "down_proj")
        return summed(rows, routing).to(hidden_states.dtype)

    if layer.has_gate:
        rows = layer._apply_gate(projected(rows, "gate_up_proj"))
    else:
        rows = layer.act_fn(projected(rows, "up_proj"))
    rows = projected(rows, "down_proj")
    if layer.has_post_expert_norm:
        rows = layer._apply_post_expert_norm(rows, owners)
    if layer._is_expert_parallel:
        rows = rows.where((chosen < layer.num_experts)[:, None], 0)
    return summed(rows * weights, routing).to(hidden_states.dtype)


def _is_plain_swiglu(layer: Any) -> bool:
    from transformers.activations import SiLUActivation
    from transformers.integrations.moe import _default_apply_gate

    if layer.has_bias or layer.has_post_expert_norm or not layer.has_gate:
        return False
    has_usual_gate = getattr(layer._apply_gate, "__func__", None) is _default_apply_gate
    return has_usual_gate and type(layer.act_fn) in (SiLUActivation, torch.nn.SiLU)
