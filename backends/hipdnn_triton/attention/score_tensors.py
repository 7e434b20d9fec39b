"""Tensors that broadcast to the scores: a bias, a mask, or an input of a score modifier."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Tile
from hipdnn_triton.common.views import head_pointer


class ScoreView(NamedTuple):
    """Its first fields are those of a `View`."""

    base: Any = None
    starts: Any = None
    batch_stride: Any = None
    head_stride: Any = None
    query_stride: Any = None  # None on an axis that broadcasts.
    key_stride: Any = None
    key_run: Any = None  # Runs of this many keys are all inside the tensor, or all outside.


@triton.jit
def locate(view: ScoreView, tile: Tile) -> tl.tuple:
    """Pointers to a tile's elements, and which of them exist. Broadcast axes stay of size 1."""
    pointers = head_pointer(view, tile.batch, tile.head)
    inside = tl.cast(1, tl.int1)
    if view.query_stride is not None:
        pointers += tile.queries.to(tl.int64) * view.query_stride
        inside &= tile.queries < tile.query_count
    if view.key_stride is not None:
        pointers += tile.keys.to(tl.int64) * view.key_stride
        # A mask that is constant over a run lets one instruction load several keys.
        inside &= tile.keys // view.key_run < (tile.key_count + view.key_run - 1) // view.key_run
    return pointers, inside


@triton.jit
def load_scores(view: ScoreView, tile: Tile) -> tl.tensor:
    pointers, inside = locate(view, tile)
    return tl.load(pointers, inside, 0)
