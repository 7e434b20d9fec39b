# Written by `python -m hipdnn_py.tools.stub`. Edit the ops, and not this file.
# mypy: disable-error-code="override, assignment"
# ruff: noqa: E501
import collections.abc
from typing import Literal, overload

import torch

import hipdnn_py.ops.attention.attributes
import hipdnn_py.pytorch.recording
from hipdnn_py.pytorch.activating import activate as activate
from hipdnn_py.pytorch.compiler.explaining import explain as explain
from hipdnn_py.pytorch.context_parallel import (
    context_parallel_attention as context_parallel_attention,
)
from hipdnn_py.pytorch.context_parallel import gather_sequence as gather_sequence
from hipdnn_py.pytorch.context_parallel import shard_sequence as shard_sequence
from hipdnn_py.pytorch.flex.function import flex_attention as flex_attention
from hipdnn_py.pytorch.fp8 import fp8_attention as fp8_attention
from hipdnn_py.pytorch.function import as_function as as_function
from hipdnn_py.pytorch.grouped import grouped_mm as grouped_mm
from hipdnn_py.pytorch.hugging_face import register_with_transformers as register_with_transformers
from hipdnn_py.pytorch.linear_loss.function import linear_cross_entropy as linear_cross_entropy

__all__ = [
    "activate",
    "as_function",
    "context_parallel_attention",
    "explain",
    "flex_attention",
    "fp8_attention",
    "gather_sequence",
    "grouped_mm",
    "linear_cross_entropy",
    "packed_attention",
    "register_with_transformers",
    "scaled_dot_product_attention",
    "shard_sequence",
]

@overload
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
    window: tuple[int | None, int | None] | None = None,
    alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.BOTTOM_RIGHT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: collections.abc.Callable[..., hipdnn_py.pytorch.recording.Recorded] | None = None,
    return_lse: Literal[True],
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention on sequences that lie one after another, with FlashAttention's conventions.

    The keywords are those of `scaled_dot_product_attention`, but the diagonal starts at the bottom
    right, heads may always be shared, and the log-sum-exp is `[heads, tokens]`.

    Args:
        query: `[tokens, heads, head dim]`, as the key and the value are.
        cu_seqlens_q: The token at which each sequence's queries start, and then their total.
        cu_seqlens_k: The same for the keys."""

@overload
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
    window: tuple[int | None, int | None] | None = None,
    alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.BOTTOM_RIGHT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: collections.abc.Callable[..., hipdnn_py.pytorch.recording.Recorded] | None = None,
    return_lse: Literal[False] = False,
) -> torch.Tensor:
    """Attention on sequences that lie one after another, with FlashAttention's conventions.

    The keywords are those of `scaled_dot_product_attention`, but the diagonal starts at the bottom
    right, heads may always be shared, and the log-sum-exp is `[heads, tokens]`.

    Args:
        query: `[tokens, heads, head dim]`, as the key and the value are.
        cu_seqlens_q: The token at which each sequence's queries start, and then their total.
        cu_seqlens_k: The same for the keys."""

@overload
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
    window: tuple[int | None, int | None] | None = None,
    alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.BOTTOM_RIGHT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: collections.abc.Callable[..., hipdnn_py.pytorch.recording.Recorded] | None = None,
    return_lse: bool = False,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """Attention on sequences that lie one after another, with FlashAttention's conventions.

    The keywords are those of `scaled_dot_product_attention`, but the diagonal starts at the bottom
    right, heads may always be shared, and the log-sum-exp is `[heads, tokens]`.

    Args:
        query: `[tokens, heads, head dim]`, as the key and the value are.
        cu_seqlens_q: The token at which each sequence's queries start, and then their total.
        cu_seqlens_k: The same for the keys."""

@overload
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
    window: tuple[int | None, int | None] | None = None,
    alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: collections.abc.Callable[..., hipdnn_py.pytorch.recording.Recorded] | None = None,
    return_lse: Literal[True],
) -> tuple[torch.Tensor, torch.Tensor]:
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
        return_lse: Whether to return each row's log-sum-exp too, which is differentiable."""

@overload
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
    window: tuple[int | None, int | None] | None = None,
    alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: collections.abc.Callable[..., hipdnn_py.pytorch.recording.Recorded] | None = None,
    return_lse: Literal[False] = False,
) -> torch.Tensor:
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
        return_lse: Whether to return each row's log-sum-exp too, which is differentiable."""

@overload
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
    window: tuple[int | None, int | None] | None = None,
    alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: collections.abc.Callable[..., hipdnn_py.pytorch.recording.Recorded] | None = None,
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
        return_lse: Whether to return each row's log-sum-exp too, which is differentiable."""
