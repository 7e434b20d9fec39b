"""PyTorch's jagged tensors, `[batch, heads, ragged length, head dim]`, as packed sequences."""

from typing import Any

import torch

from hipdnn_py.errors import require
from hipdnn_py.pytorch.plans import Inputs


def is_jagged(tensor: object) -> bool:
    return isinstance(tensor, torch.Tensor) and tensor.layout == torch.jagged


def packed(query: Any, key: Any, value: Any, enable_gqa: bool) -> Inputs:
    for name, tensor in (("query", query), ("key", key), ("value", value)):
        require(
            is_jagged(tensor) and tensor.dim() == 4 and isinstance(tensor.shape[2], torch.SymInt),
            f"the query is jagged, so {name} must be jagged [batch, heads, length, head dim]",
        )
    require(key.shape[2] == value.shape[2], "key and value must have the same offsets")
    has_same_heads = query.shape[1] == key.shape[1] == value.shape[1]
    require(enable_gqa or has_same_heads, "the heads differ; to share them, set enable_gqa")

    def lengths_of(tensor: Any) -> torch.Tensor | None:
        """Only a tensor with gaps between its sequences has them."""
        return None if tensor.lengths() is None else tensor.lengths().int().view(-1, 1, 1, 1)

    return Inputs(
        query.values()[None],
        key.values()[None],
        value.values()[None],
        cu_seq_len_q=query.offsets().int(),
        cu_seq_len_kv=key.offsets().int(),
        seq_len_q=lengths_of(query),
        seq_len_kv=lengths_of(key),
    )


def like(query: Any, o: torch.Tensor) -> torch.Tensor:
    by_token = o.squeeze(0).transpose(0, 1).contiguous()
    nested = torch.nested.nested_tensor_from_jagged(by_token, query.offsets(), query.lengths())
    return nested.transpose(1, 2)
