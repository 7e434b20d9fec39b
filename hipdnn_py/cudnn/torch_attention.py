"""cuDNN's attention function for PyTorch."""

import torch

from hipdnn_py.errors import require
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.attending import attend_with
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.pytorch.pages import paged, per_sequence
from hipdnn_py.pytorch.plans import Inputs


def sdpa_torch(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    scale: float | None = None,
    is_causal: bool = False,
    causal_bottom_right: bool = False,
    window_left: int = -1,
    window_right: int = -1,
    sinks: torch.Tensor | None = None,
    seq_len_q: torch.Tensor | None = None,
    seq_len_kv: torch.Tensor | None = None,
    cu_seqlens_q: torch.Tensor | None = None,
    cu_seqlens_kv: torch.Tensor | None = None,
    max_seqlen_q: int = 0,
    max_seqlen_kv: int = 0,
    return_lse: bool = False,
    block_table: torch.Tensor | None = None,
    batch_invariant: bool = False,
    bias: torch.Tensor | None = None,
    kv_mask: torch.Tensor | None = None,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """Attention on `[B, H, S, D]` tensors, or on packed `[tokens, H, D]` ones.

    Args:
        scale: The factor of the scores. It defaults to `1 / sqrt(D)`.
        is_causal: Whether to hide the keys after the diagonal.
        causal_bottom_right: Whether the diagonal starts at the bottom right.
        window_left: A query sees so many keys up to the diagonal, which counts as one. -1 is all.
        window_right: It sees so many after the diagonal.
        sinks: A logit for each head, which joins the sum of each of its rows.
        seq_len_q: How many queries each sequence has.
        seq_len_kv: How many keys.
        cu_seqlens_q: For packed queries, where each sequence starts, and then their total.
        cu_seqlens_kv: The same for the keys.
        max_seqlen_q: It has nothing to change here, where work follows the real lengths.
        max_seqlen_kv: Nor has this.
        return_lse: Whether to return each row's log-sum-exp too, in a last axis of size 1.
        block_table: Each sequence's pages. The key and the value are then `[pages, rows, H, D]`.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower.
        bias: It is added to the scaled scores.
        kv_mask: In place of a bias, `[B or 1, 1, 1, keys]`. False hides a key; a float is added.
    """
    for name, tensor in (("query", query), ("key", key), ("value", value)):
        require_understood(tensor, name)
    require(bias is None or kv_mask is None, "give bias or kv_mask, and not both")
    require(window_left != 0, "window_left is 0; it counts the diagonal, so it is at least 1")
    require(not is_causal or window_right <= 0, "is_causal hides what window_right would show")
    is_packed, is_paged = cu_seqlens_q is not None, block_table is not None
    q = query.transpose(0, 1)[None] if is_packed else query
    k, v = key, value
    if is_paged:
        k, v = key.transpose(1, 2), value.transpose(1, 2)
    elif cu_seqlens_kv is not None:
        k, v = key.transpose(0, 1)[None], value.transpose(0, 1)[None]
    inputs = Inputs(
        q,
        k,
        v,
        kv_mask if bias is None else bias,
        cu_seq_len_q=cu_seqlens_q,
        cu_seq_len_kv=cu_seqlens_kv,
        seq_len_q=per_sequence(seq_len_q),
        seq_len_kv=per_sequence(seq_len_kv),
    )
    results = attend_with(
        inputs if block_table is None else paged(inputs, block_table),
        is_causal=is_causal,
        scale=scale,
        window=(window_left - 1 if window_left > 0 else None, window_right),
        alignment=DiagonalAlignment["BOTTOM_RIGHT" if causal_bottom_right else "TOP_LEFT"],
        sinks=sinks,
        with_stats=return_lse,
        batch_invariant=batch_invariant,
    )
    o, *others = (one[0].transpose(0, 1) if is_packed else one for one in results)
    return (o, others[0]) if return_lse else o
