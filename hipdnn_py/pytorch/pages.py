"""Paged caches: attending to one, and writing new keys and values into it."""

from collections.abc import Sequence

import torch

from hipdnn_py.common.torch_internals import needs_gradient
from hipdnn_py.errors import require
from hipdnn_py.pytorch.plans import Inputs


def per_sequence(lengths: torch.Tensor | None) -> torch.Tensor | None:
    return None if lengths is None else lengths.reshape(-1, 1, 1, 1)


def paged(inputs: Inputs, table: torch.Tensor) -> Inputs:
    """K and V are pools of pages. A page table needs the lengths of both sides."""
    require(table.dim() == 2, f"the page table has dims {list(table.shape)}; it needs 2")
    require(not needs_gradient(*inputs[:3]), "attention on a paged cache has no backward pass")
    return inputs._replace(page_table_k=table[:, None, :, None])


def append_to_pages(
    new: Sequence[tuple[torch.Tensor, torch.Tensor]], table: torch.Tensor, positions: torch.Tensor
) -> None:
    """`new` pairs each cache, `[pages, page size, ...]`, with its tokens, `[batch, count, ...]`.

    A token with no room, or no valid page, is not written. Attention then gives NaN for it.
    """
    page_count, page_size = new[0][0].shape[:2]
    if not positions.numel():
        return
    inside = positions.clamp(0, table.shape[1] * page_size - 1).long()
    listed = table.gather(1, inside // page_size)
    pages = listed.clamp(0, page_count - 1)
    is_good = ((inside == positions) & (pages == listed)).flatten()
    # Leaving those out would wait for the GPU. Each repeats the write of a good token instead.
    sources = torch.arange(len(is_good), device=table.device).where(is_good, is_good.int().argmax())
    places = pages.flatten()[sources], inside.flatten()[sources] % page_size
    for cache, tokens in new:
        cache[places] = tokens.flatten(0, 1)[sources].where(is_good.any(), cache[places])
