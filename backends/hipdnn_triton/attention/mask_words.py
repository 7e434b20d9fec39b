"""Reading a dense mask or an additive one by words of 32 bits, to see what it leaves of a block.

A word takes the same two instructions however many scores it has, so memory sets the pace.
"""

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_triton.attention.block_grid import BLOCK, KEYS_PER_BYTE
from hipdnn_triton.attention.geometry import WorkTile
from hipdnn_triton.attention.planning import KEYS, QUERIES, sorted_bias
from hipdnn_triton.attention.score_tensors import ScoreView
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.views import head_pointer

KEPT, MASKED = tl.constexpr(1), tl.constexpr(2)  # Whether a block has any such score.
WORDS_PER_RUN = tl.constexpr(FULL_ALIGNMENT // 4)  # One load takes so many.
_WORDS_AT_ONCE = tl.constexpr(4096)
_WORD_POINTER = tl.constexpr(tl.pointer_type(tl.uint32))


@attrs.frozen(kw_only=True)
class WordFormat:
    keys: int  # How many keys one word covers.
    hidden: int  # The word that hides all of its scores.
    unmasked: int  # The word that changes none of them.
    # The bits that must equal those of `unmasked`. A bias's signs need not, since -0.0 is 0 too.
    compared_bits: int


_OF_MASK = WordFormat(keys=4, hidden=0, unmasked=0x01010101, compared_bits=0x01010101)
_OF_BIAS = {
    torch.bfloat16: WordFormat(keys=2, hidden=0xFF80FF80, unmasked=0, compared_bits=0x7FFF7FFF),
    torch.float16: WordFormat(keys=2, hidden=0xFC00FC00, unmasked=0, compared_bits=0x7FFF7FFF),
    torch.float32: WordFormat(keys=1, hidden=0xFF800000, unmasked=0, compared_bits=0x7FFFFFFF),
}


def word_format(problem: Attention) -> WordFormat | None:
    """None unless one tensor alone masks the scores, and it has a dense row for each query."""
    bias = sorted_bias(problem)
    tensors = [*problem.masks, *([bias] if bias else [])]
    if len(tensors) != 1 or problem.mask_mod:
        return None
    (tensor,) = tensors
    has_rows = tensor.dims[QUERIES] > 1 and tensor.effective_strides[KEYS] == 1
    if not has_rows or tensor.alignment != FULL_ALIGNMENT:
        return None
    if bias:
        return _OF_BIAS.get(bias.torch_type)
    return _OF_MASK if tensor.torch_type.itemsize == 1 else None


@triton.jit
def kinds_of_blocks(
    work: WorkTile, mask: ScoreView, first_row: Scalar, first_key: Scalar, FORMAT: tl.constexpr
) -> Tile:
    """`KEPT` and `MASKED` for each of eight blocks. The mask's rows must be aligned."""
    COLUMNS: tl.constexpr = KEYS_PER_BYTE // FORMAT.keys
    ROWS: tl.constexpr = _WORDS_AT_ONCE // COLUMNS
    words = tl.arange(0, COLUMNS)[None, :]
    has_keys = words // WORDS_PER_RUN < (work.key_count - first_key) // mask.key_run
    not_hidden = tl.zeros([ROWS, COLUMNS], tl.uint32)  # The bits that differ from such a word.
    not_unmasked = not_hidden
    start = head_pointer(mask, work.batch, work.head) + first_key
    end_row = tl.minimum(first_row + BLOCK, work.query_count)
    for row in tl.range(first_row, end_row, ROWS, num_stages=3):
        rows = tl.minimum(row + tl.arange(0, ROWS), work.query_count - 1)[:, None]
        row_starts = (start + rows.to(tl.int64) * mask.query_stride).to(_WORD_POINTER)
        loaded = tl.load(row_starts + words, has_keys, 0)
        not_hidden |= loaded ^ FORMAT.hidden
        not_unmasked |= loaded ^ FORMAT.unmasked
    kinds = tl.where(not_hidden != 0, KEPT, 0)
    kinds |= tl.where(not_unmasked & FORMAT.compared_bits != 0, MASKED, 0)
    kinds = tl.reduce(tl.where(has_keys, kinds, 0), 0, either)
    return tl.reduce(kinds.reshape(8, COLUMNS // 8), 1, either)


@triton.jit
def either(a: Tile, b: Tile) -> Tile:
    return a | b
