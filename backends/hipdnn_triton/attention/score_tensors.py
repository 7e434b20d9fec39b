"""Tensors that broadcast to the scores: a bias, a mask, or an input of a score modifier."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import ScoreIndices
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.common.views import head_pointer


class ScoreView(NamedTuple):
    """Its first four fields are those of a `View`, so `head_pointer` takes it too."""

    base: Address = None
    starts: Address = None
    batch_stride: Scalar = None
    head_stride: Scalar = None
    query_stride: Scalar = None  # None on an axis that broadcasts.
    key_stride: Scalar = None
    key_run: Constant = None  # Runs of this many keys are all inside the tensor, or all outside.


@triton.jit
def score_pointers(view: ScoreView, indices: ScoreIndices) -> tl.tuple:
    """Pointers to a tile's elements, and which of them exist. Broadcast axes stay of size 1."""
    pointers = head_pointer(view, indices.batch, indices.head)
    inside = tl.cast(1, tl.int1)
    if view.query_stride is not None:
        pointers += indices.queries.to(tl.int64) * view.query_stride
        inside &= indices.queries < indices.query_count
    if view.key_stride is not None:
        pointers += indices.keys.to(tl.int64) * view.key_stride
        # A mask that is constant over a run lets one instruction load several keys.
        run = indices.keys // view.key_run
        inside &= run < (indices.key_count + view.key_run - 1) // view.key_run
    return pointers, inside


@triton.jit
def load_scores(view: ScoreView, indices: ScoreIndices) -> Tile:
    pointers, inside = score_pointers(view, indices)
    return tl.load(pointers, inside, 0)
