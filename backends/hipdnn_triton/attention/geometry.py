"""The sizes of a problem, and where a block's work lies in it.

A block keeps some *rows* of the score matrix and loops over tiles of its *columns*. Rows are
queries and columns are keys, unless the shape is transposed, as it is for dK and dV.
"""

from typing import NamedTuple

import triton
import triton.language as tl  # noqa: F401  Triton's interpreter looks for it in each module.

from hipdnn_triton.common.field_types import Constant, Scalar, Tile
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, coordinates_at
from hipdnn_triton.common.segment_table import SegmentTable, first_row_block, segment_length
from hipdnn_triton.common.views import View


class BandBounds(NamedTuple):
    """How many columns a row sees on each side of the diagonal. None is all of them."""

    left: Scalar = None
    right: Scalar = None


class ProblemShape(NamedTuple):
    """A problem's sizes, and the masks that let kernels skip whole tiles."""

    heads: Scalar
    heads_per_k: Scalar  # The query heads that share one head of K.
    heads_per_v: Scalar
    queries: SegmentTable
    keys: SegmentTable
    bottom_right: Scalar  # 1 if the diagonal ends at the last key, 0 if it starts at the first.
    band: BandBounds
    block_mask: View
    full_block_mask: View  # A block whose bit is set here needs no dense mask or mask function.
    packed_mask: View  # A mask as bits, in place of the modifiers' own. See `packed_mask.py`.
    transposed: Constant


class WorkTile(NamedTuple):
    """One tile of rows of one head, and the sequence that it is in."""

    batch: Scalar
    head: Scalar
    row_tile: Scalar
    query_count: Scalar
    key_count: Scalar
    first_row_block: Scalar  # Of the sequence's queries.


class ScoreMatrix(NamedTuple):
    """The size of one sequence's scores. Row i meets the diagonal at column i + diagonal."""

    rows: Scalar
    columns: Scalar
    diagonal: Scalar


class ScoreIndices(NamedTuple):
    """Which scores a tile holds, whichever way round the kernel keeps them."""

    batch: Scalar
    head: Scalar
    queries: Tile  # These two broadcast to the tile.
    keys: Tile
    query_count: Scalar
    key_count: Scalar
    diagonal: Scalar  # Query i meets it at key i + diagonal.


@triton.jit
def work_tile(shape: ProblemShape, batch: Scalar, head: Scalar, row_tile: Scalar) -> WorkTile:
    return WorkTile(
        batch=batch,
        head=head,
        row_tile=row_tile,
        query_count=segment_length(shape.queries, batch),
        key_count=segment_length(shape.keys, batch),
        first_row_block=first_row_block(shape.queries, batch),
    )


@triton.jit
def work_tile_at(scheduler: SegmentScheduler, shape: ProblemShape, position: Scalar) -> WorkTile:
    batch, head, row_tile = coordinates_at(scheduler, position)
    return work_tile(shape, batch, head, row_tile)


@triton.jit
def score_matrix(shape: ProblemShape, work: WorkTile) -> ScoreMatrix:
    rows, columns = work.query_count, work.key_count
    if shape.transposed:
        rows, columns = columns, rows
    return ScoreMatrix(rows=rows, columns=columns, diagonal=shape.bottom_right * (columns - rows))


@triton.jit
def score_indices(
    shape: ProblemShape, work: WorkTile, head: Scalar, rows: Tile, columns: Tile
) -> ScoreIndices:
    queries, keys = rows[:, None], columns[None, :]
    if shape.transposed:
        queries, keys = keys, queries
    return ScoreIndices(
        batch=work.batch,
        head=head,
        queries=queries,
        keys=keys,
        query_count=work.query_count,
        key_count=work.key_count,
        diagonal=shape.bottom_right * (work.key_count - work.query_count),
    )
