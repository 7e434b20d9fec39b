"""FlexAttention's function, whose callbacks become our score modifier and mask function."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, overload

import torch

from hipdnn_py.common.torch_internals import never_compiled
from hipdnn_py.errors import require
from hipdnn_py.pytorch.attending import attend_with
from hipdnn_py.pytorch.flex.block_masks import BlockLists
from hipdnn_py.pytorch.flex.scalars import as_mask, as_score
from hipdnn_py.pytorch.flex.stand_ins import Trace
from hipdnn_py.pytorch.operands import autocast, require_understood
from hipdnn_py.pytorch.plans import Inputs
from hipdnn_py.pytorch.recording import Recorded, Recorder

if TYPE_CHECKING:  # The module is slow to import.
    from torch.nn.attention.flex_attention import AuxOutput, AuxRequest, BlockMask

Callback = Callable[..., object]


@overload
def flex_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    score_mod: Callback | None = None,
    block_mask: "BlockMask | None" = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: Literal[False] = False,
    kernel_options: Mapping[str, object] | None = None,
    *,
    return_aux: None = None,
    dropout_p: float = 0.0,
    mask_mod: Callback | None = None,
) -> torch.Tensor: ...
@overload
def flex_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    score_mod: Callback | None = None,
    block_mask: "BlockMask | None" = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: Mapping[str, object] | None = None,
    *,
    return_aux: "AuxRequest | None" = None,
    dropout_p: float = 0.0,
    mask_mod: Callback | None = None,
) -> "torch.Tensor | tuple[torch.Tensor, torch.Tensor | AuxOutput]": ...
@never_compiled  # Dynamo cannot follow the callbacks' arguments, which are no tensors.
def flex_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    score_mod: Callback | None = None,
    block_mask: "BlockMask | None" = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: Mapping[str, object] | None = None,
    *,
    return_aux: "AuxRequest | None" = None,
    dropout_p: float = 0.0,
    mask_mod: Callback | None = None,
) -> "torch.Tensor | tuple[torch.Tensor, torch.Tensor | AuxOutput]":
    """A drop-in for PyTorch's function of this name, which is fused without `torch.compile`.

    Args:
        query: `[batch, heads, queries, head dim]`.
        key: `[batch or 1, heads, keys, head dim]`.
        value: `[batch or 1, heads, keys, value dim]`.
        score_mod: A function of `(score, batch, head, query, key)` that returns a new score. It may
            index tensors that it captures, and those get gradients.
        block_mask: PyTorch's `BlockMask`. Its `mask_mod` applies in the blocks that are not full.
        scale: The factor of the scores. It defaults to `1 / sqrt(head dim)`.
        enable_gqa: Whether several heads of the query may share one of the key and the value.
        return_lse: Whether to return each row's log-sum-exp too.
        kernel_options: They tune PyTorch's own kernels, so we refuse any.
        return_aux: PyTorch's `AuxRequest`, for the log-sum-exp or each row's largest score.
        dropout_p: The chance that a weight is dropped.
        mask_mod: In place of `block_mask`, a function of `(batch, head, query, key)` that tells
            whether a score is kept. The kernels find its empty and full blocks by themselves.
    """
    require(not kernel_options, "kernel_options tune PyTorch's own kernels; leave them out")
    require(not (return_lse and return_aux), "set return_lse or return_aux, and not both")
    require(block_mask is None or mask_mod is None, "give block_mask or mask_mod, and not both")
    for name, tensor in (("query", query), ("key", key), ("value", value)):
        require_understood(tensor, name)
        require(tensor.dim() == 4, f"{name} has {tensor.dim()} dims; it must have 4")
    require(
        enable_gqa or query.shape[1] == key.shape[1],
        f"the query has {query.shape[1]} heads and the key {key.shape[1]}; set enable_gqa",
    )
    lists = None
    if block_mask is not None:
        lengths, mask_mod = (query.shape[2], key.shape[2]), block_mask.mask_mod
        require(
            tuple(block_mask.seq_lengths) == lengths,
            f"block_mask is for the lengths {block_mask.seq_lengths}, and they are {lengths}",
        )
        partial = block_mask.kv_num_blocks, block_mask.kv_indices
        full = block_mask.full_kv_num_blocks, block_mask.full_kv_indices
        lists = BlockLists(*partial, *full, block_mask.BLOCK_SIZE, lengths)
    with_max = return_aux is not None and return_aux.max_scores
    o, stats, *largest = attend_flexibly(
        autocast(query, key, value), score_mod, mask_mod, lists, scale, dropout_p, with_max
    )
    if return_aux is None:
        return (o, stats[..., 0]) if return_lse else o
    from torch.nn.attention.flex_attention import AuxOutput

    lse = stats[..., 0] if return_aux.lse else None
    return o, AuxOutput(lse, largest[0][..., 0] if largest else None)


def attend_flexibly(
    operands: Sequence[torch.Tensor],
    score_mod: Callback | None,
    mask_mod: Callback | None,
    lists: BlockLists | None,
    scale: float | None,
    dropout_p: float = 0.0,
    with_max: bool = False,
) -> Sequence[torch.Tensor]:
    q, k, v = operands
    if (batch := q.shape[0]) != 1:
        k, v = (one.expand(batch, -1, -1, -1) if one.shape[0] == 1 else one for one in (k, v))
    kept = full = None
    if lists is not None and lists.suits_our_blocks:
        kept, full = lists.bits()
    elif lists is not None:
        mask_mod = functools.partial(_in_listed_block, mask_mod, lists.block_size, *lists.flags())
    return attend_with(
        Inputs(q, k, v, block_mask=kept, full_block_mask=full),
        dropout_p,
        scale=scale,
        score_mod=functools.partial(_modified, score_mod) if score_mod else None,
        with_stats=True,
        mask_mod=functools.partial(_mask, mask_mod) if mask_mod else None,
        with_max=with_max,
    )


def _modified(score_mod: Callback, graph: Recorder, _scores: Recorded) -> Recorded:
    trace = Trace(graph)
    return trace.recorded(score_mod(trace.score, *trace.indices), as_score)


def _mask(mask_mod: Callback, graph: Recorder, _scores: Recorded) -> Recorded:
    trace = Trace(graph)
    return trace.recorded(mask_mod(*trace.indices), as_mask)


def _in_listed_block(
    mask_mod: Callback | None,
    block_size: tuple[int, int],
    listed: torch.Tensor,
    full: torch.Tensor | None,
    *indices: torch.Tensor,
) -> object:
    """For blocks that are not ours: a mask function that looks them up."""
    batch, head, query, key = indices
    outer = [
        index if size > 1 else 0 for index, size in zip((batch, head), listed.shape, strict=False)
    ]
    block = *outer, query // block_size[0], key // block_size[1]
    is_kept = listed[block] & mask_mod(*indices) if mask_mod else listed[block]  # type: ignore[operator]
    return is_kept if full is None else is_kept | full[block]
