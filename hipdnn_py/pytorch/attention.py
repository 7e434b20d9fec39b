"""The attention functions: PyTorch's and FlashAttention's conventions, put in the graph's terms."""

import math
from collections.abc import Callable, Sequence

import torch

from hipdnn_py.common.torch_internals import (
    is_any_autocast_enabled,
    is_attention_wrapped_for_ring,
    needs_gradient,
)
from hipdnn_py.errors import refuse, require
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch import jagged, sharding
from hipdnn_py.pytorch.attending import Window, attend_with
from hipdnn_py.pytorch.operands import autocast, causal_bias_alignment, require_understood
from hipdnn_py.pytorch.ops import attend_plainly, need_no_broadcast
from hipdnn_py.pytorch.plans import Inputs
from hipdnn_py.pytorch.recording import Recorded

_TOP_LEFT = DiagonalAlignment.TOP_LEFT


def scaled_dot_product_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | torch.Tensor | None = None,
    enable_gqa: bool = False,
    window: Window | None = None,
    alignment: DiagonalAlignment = _TOP_LEFT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: Callable[..., Recorded] | None = None,
    return_lse: bool = False,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """A drop-in for PyTorch's function of this name, with more options after `enable_gqa`.

    Args:
        query: `[..., heads, queries, head dim]`.
        key: `[..., heads, keys, head dim]`.
        value: `[..., heads, keys, value dim]`.
        attn_mask: Broadcasts to the scores. False hides a score; a float is added to it.
        dropout_p: The chance that a weight is dropped.
        is_causal: Whether to hide the keys after the diagonal.
        scale: The factor of the scores. It defaults to `1 / sqrt(head dim)`.
        enable_gqa: Whether several heads of the query may share one of the key and the value.
        window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
        alignment: The corner from which the diagonal of the mask, the window and ALiBi starts.
        alibi: True adds ALiBi's bias with the standard slopes. A tensor gives other slopes.
        soft_cap: Scores become `soft_cap * tanh(score / soft_cap)`. 0 means no cap.
        sinks: A logit for each head, which joins the sum of each of its rows. It gets a gradient.
        score_mod: A function of `(graph, scores)` that returns new scores. Its operands are its
            own results, torch tensors and numbers.
        return_lse: Whether to return each row's log-sum-exp too, which is differentiable.
    """
    if is_attention_wrapped_for_ring():
        refuse(sharding.INSIDE_CONTEXT_PARALLEL)
    if is_any_autocast_enabled():
        query, key, value = autocast(query, key, value)
    if isinstance(scale, torch.Tensor):
        require(not needs_gradient(scale), "scale gets no gradient; multiply the query by it")
        scale = float(scale)
    if (
        (attn_mask is None and window is None and sinks is None and alignment is _TOP_LEFT)
        and (soft_cap is None and score_mod is None and alibi is False)
        and not (dropout_p or return_lse)
    ):
        o = attend_plainly(query, key, value, is_causal, scale, enable_gqa)
        if o is not None:
            return o

    if jagged.is_jagged(query):
        require(attn_mask is None, "jagged tensors take no attn_mask")
        extras = window, alignment, alibi, soft_cap, sinks, score_mod
        require(not return_lse, "jagged tensors give no log-sum-exp; use packed_attention")
        inputs = jagged.packed(query, key, value, enable_gqa)
        return jagged.like(query, attend_with(inputs, dropout_p, is_causal, scale, *extras)[0])

    _require_understood(query, key, value)
    q, k, v = query.shape, key.shape, value.shape
    require(min(len(q), len(k), len(v)) >= 2, "query, key and value need at least 2 dims each")
    if attn_mask is not None:
        corner = causal_bias_alignment(attn_mask, query, key)
        if corner is None:
            require_understood(attn_mask, "attn_mask")
            _, attn_mask = autocast(query, attn_mask)
        elif is_causal:
            refuse("attn_mask is a CausalBias, and is_causal is set too; choose one")
        elif corner is alignment or (window is None and alibi is False):
            attn_mask, is_causal, alignment = None, True, corner
        else:  # The window and ALiBi keep their own corner.
            attn_mask = _causal_mask(query, key, corner)

    options = (dropout_p, is_causal, scale, window, alignment, alibi, soft_cap, sinks, score_mod)
    if need_no_broadcast((q, k, v), enable_gqa) and (attn_mask is None or attn_mask.dim() <= 4):
        results = attend_with(Inputs(query, key, value, attn_mask), *options, return_lse)
        return (results[0], results[1][..., 0]) if return_lse else results[0]

    if enable_gqa:
        require(min(len(q), len(k), len(v)) >= 3, "enable_gqa needs an axis of heads")
        k, v = (torch.Size([*dims[:-3], 1, *dims[-2:]]) for dims in (k, v))
    elif min(len(q), len(k)) >= 3 and 1 < k[-3] < q[-3]:
        refuse(f"the query has {q[-3]} heads and the key {k[-3]}; to share heads, set enable_gqa")
    leading = torch.broadcast_shapes(q[:-2], k[:-2], v[:-2])  # type: ignore[no-untyped-call]
    query = query.expand(*leading, *q[-2:])
    query, key, value = (_of_rank_4(t, leading[:-1], is_expanded=True) for t in (query, key, value))
    if attn_mask is not None:
        attn_mask = _of_rank_4(attn_mask, leading[:-1], is_expanded=False)
    results = attend_with(Inputs(query, key, value, attn_mask), *options, return_lse)
    o = results[0].view(*leading, q[-2], v[-1])
    return (o, results[1].view(o.shape[:-1])) if return_lse else o


def packed_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    cu_seqlens_q: torch.Tensor,
    cu_seqlens_k: torch.Tensor,
    *,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    window: Window | None = None,
    alignment: DiagonalAlignment = DiagonalAlignment.BOTTOM_RIGHT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: Callable[..., Recorded] | None = None,
    return_lse: bool = False,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """Attention on sequences that lie one after another, with FlashAttention's conventions.

    The keywords are those of `scaled_dot_product_attention`, but the diagonal starts at the bottom
    right, heads may always be shared, and the log-sum-exp is `[heads, tokens]`.

    Args:
        query: `[tokens, heads, head dim]`, as the key and the value are.
        cu_seqlens_q: The token at which each sequence's queries start, and then their total.
        cu_seqlens_k: The same for the keys.
    """
    if is_attention_wrapped_for_ring():
        refuse(sharding.INSIDE_CONTEXT_PARALLEL)
    _require_understood(query, key, value)
    require_understood(cu_seqlens_q, "cu_seqlens_q")
    require_understood(cu_seqlens_k, "cu_seqlens_k")
    require(
        query.dim() == key.dim() == value.dim() == 3,
        "query, key and value must be [tokens, heads, head dim]",
    )
    q, k, v = (tensor.transpose(0, 1)[None] for tensor in autocast(query, key, value))
    inputs = Inputs(q, k, v, cu_seq_len_q=cu_seqlens_q, cu_seq_len_kv=cu_seqlens_k)
    options = (dropout_p, is_causal, scale, window, alignment, alibi, soft_cap, sinks, score_mod)
    results = attend_with(inputs, *options, return_lse)
    o = results[0].squeeze(0).transpose(0, 1)  # With `[0]`, autograd would copy O's gradient.
    return (o, results[1][0, :, :, 0]) if return_lse else o


def _require_understood(query: object, key: object, value: object) -> None:
    require_understood(query, "query")
    require_understood(key, "key")
    require_understood(value, "value")


def _causal_mask(query: torch.Tensor, key: torch.Tensor, corner: DiagonalAlignment) -> torch.Tensor:
    queries, keys = query.shape[-2], key.shape[-2]
    every_pair = torch.ones(queries, keys, dtype=torch.bool, device=query.device)
    return every_pair.tril(0 if corner is _TOP_LEFT else keys - queries)


def _of_rank_4(tensor: torch.Tensor, batch: Sequence[int], is_expanded: bool) -> torch.Tensor:
    """The axes before the heads become one. A mask that broadcasts over all of them stays so."""
    last = (1, 1, 1, *tensor.shape)[-3:]
    if not is_expanded and tensor.numel() == math.prod(last):
        return tensor.reshape(1, *last)
    return tensor.expand(*batch, *last).reshape(math.prod(batch), *last)
