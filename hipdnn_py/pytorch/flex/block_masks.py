"""The lists of blocks in PyTorch's `BlockMask`, as the two masks of bits that our kernels take."""

from typing import NamedTuple

import torch
from torch.nn import functional
from torch.utils.weak import WeakTensorKeyDictionary

from hipdnn_py.common.torch_internals import is_eager, version_of
from hipdnn_py.ir.attention import MASK_BLOCK
from hipdnn_py.ir.layout import cdiv

# By a mask's `kv_indices`. One mask serves every layer of a model, so it is converted only once.
_CONVERTED = WeakTensorKeyDictionary()


class BlockLists(NamedTuple):
    """Each row of blocks has its count, and then the columns of that many blocks."""

    counts: torch.Tensor
    columns: torch.Tensor
    full_counts: torch.Tensor | None
    full_columns: torch.Tensor | None
    block_size: tuple[int, int]
    lengths: tuple[int, int]

    @property
    def suits_our_blocks(self) -> bool:
        """Whether each block of ours lies within one of these."""
        sides = zip(self.block_size, self.lengths, strict=True)
        return all(size % MASK_BLOCK == 0 or size >= length for size, length in sides)

    def flags(self) -> tuple[torch.Tensor, torch.Tensor | None]:
        """For each block: whether it is in either list, and whether it is full."""
        width = cdiv(self.lengths[1], self.block_size[1])
        partial = _flags(self.counts, self.columns, width)
        if self.full_counts is None or self.full_columns is None:
            return partial, None
        full = _flags(self.full_counts, self.full_columns, width)
        return partial | full, full

    def bits(self) -> list[torch.Tensor | None]:
        tensors = [one for one in self[:4] if isinstance(one, torch.Tensor)]
        is_captured = self.counts.is_cuda and torch.cuda.is_current_stream_capturing()
        if not is_eager() or is_captured or any(one.is_inference() for one in tensors):
            return self._bits()  # Nothing would tell us of a later change.
        state = [(id(one), version_of(one)) for one in tensors], self.block_size, self.lengths
        if _CONVERTED.get(self.columns, [None])[0] != state:  # type: ignore[no-untyped-call]
            others = [one for one in tensors if one is not self.columns]  # They keep their ids.
            with torch.inference_mode(False):
                _CONVERTED[self.columns] = state, self._bits(), others
        bits: list[torch.Tensor | None] = _CONVERTED[self.columns][1]
        return bits

    def _bits(self) -> list[torch.Tensor | None]:
        device = self.counts.device
        rows, columns = (
            torch.arange(0, length, MASK_BLOCK, device=device) // size
            for size, length in zip(self.block_size, self.lengths, strict=True)
        )
        weights = 2 ** torch.arange(8, device=device)

        def packed(flags: torch.Tensor) -> torch.Tensor:
            ours = functional.pad(flags[:, :, rows[:, None], columns], (0, -len(columns) % 8))
            return (torch.unflatten(ours, 3, (-1, 8)) * weights).sum(4).to(torch.uint8)

        return [None if flags is None else packed(flags) for flags in self.flags()]


def _flags(counts: torch.Tensor, columns: torch.Tensor, width: int) -> torch.Tensor:
    """`[batch or 1, heads or 1, rows, width]`. Entries that are not in use go to a spare column."""
    is_used = torch.arange(columns.shape[-1], device=columns.device) < counts[..., None]
    places = columns.long().where(is_used & (columns >= 0) & (columns < width), width)
    flags = counts.new_zeros((*counts.shape, width + 1), dtype=torch.bool).scatter(-1, places, True)
    return flags[(*[None] * (4 - flags.dim()), ..., slice(width))]
