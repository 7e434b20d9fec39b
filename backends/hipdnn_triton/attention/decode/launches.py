"""Which sequences the decode kernels take, their tiles, and their launches."""

import math
from collections.abc import Iterable, Iterator

import torch
import triton.language as tl

from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.attention.decode import kernels
from hipdnn_triton.attention.decode.kernels import Partials, Split
from hipdnn_triton.attention.keys import RowTiling, Tiling, padded_width
from hipdnn_triton.attention.portable import tiles
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.support import can_start_early
from hipdnn_triton.common.views import view_of
from hipdnn_triton.runtime.arguments import Pointer
from hipdnn_triton.runtime.launch import Launch, first_that_fits

_MOST_ROWS, _MOST_SUMS = 64, 64 * 128
_STEP_BYTES_PER_WARP = 8 * 2**10  # Of K and V together.
_WARPS_PER_PROCESSOR = 8  # Its registers hold no more.
_FEWEST_UNITS = 4  # In a part.
_STAGES = 3
_FEW_SLOTS, _MANY_SLOTS = 16, 64  # What combining loads at once.


def _group(problem: Attention) -> int:
    return math.gcd(problem.heads_per_k, problem.heads_per_v)


def most_queries(problem: Attention) -> int:
    """Past this, the other kernels' tiles are full enough."""
    return max(_MOST_ROWS // _group(problem), tiles.SMALLEST_TILE)


def tilings(problem: Attention, queries: int) -> Iterator[Tiling]:
    smallest = tiles.SMALLEST_TILE
    qk_width, v_width = (padded_width(d, smallest) for d in (problem.qk_dim, problem.v_dim))
    width, is_float32 = max(qk_width, v_width), tiles.operand_type(problem) == tl.float32
    most_rows = smallest if is_float32 else min(_MOST_ROWS, _MOST_SUMS // width)
    rows = min(padded_width(queries * _group(problem), smallest), most_rows)
    item_bytes = 8 if is_float32 else problem.k.torch_type.itemsize  # Those take registers too.
    # Every warp looks up all of a tile's pages.
    warps = 2 if problem.page_tables and rows == smallest and width <= 128 else 4
    columns = min(warps * _STEP_BYTES_PER_WARP // (2 * width * item_bytes), 32 * warps)
    preferred = max(columns, smallest), qk_width, v_width, warps, _STAGES
    return tiles.shrinking(Tiling("portable", rows, *preferred))


def add_for_short_sequences(step: StepBuilder) -> None:
    """Takes the decoding sequences from a batch that may also have long ones."""
    problem, side = step.problem, step.problem.query_side
    usual = cdiv(side.max_total, problem.batch)
    is_usually_short = usual <= most_queries(problem)
    is_serving = problem.page_tables or is_usually_short
    if is_serving and (side.lengths or side.starts) and not problem.block_mask:
        queries = max(tiles.SMALLEST_TILE // _group(problem), usual * is_usually_short, 1)
        step.tables.short_queries = queries
        add_launches(step, queries, tilings(problem, queries))


def add_launches(step: StepBuilder, queries: int, choices: Iterable[Tiling]) -> None:
    """For the sequences that have up to this many queries."""
    problem, group = step.problem, _group(step.problem)

    def launch(tiling: Tiling) -> Launch:
        row_tiles = cdiv(queries * group, tiling.rows)
        jobs = problem.heads // group * row_tiles
        units = problem.batch * (cdiv(problem.keys, tiling.columns) + kernels.START_UNITS.value)
        room = _WARPS_PER_PROCESSOR // tiling.warps * step.target.sm_count // jobs
        parts = max(min(room, units // _FEWEST_UNITS), 1)
        slots = 2 * parts if parts > 1 else 1, problem.heads, queries
        views = (
            view_of(step.scratch.reserve((*slots, columns), torch.float32), columns)
            for columns in (tiling.v_width, 1, 1)
        )
        output, row_max, row_sum = views
        cuts = Pointer(step.scratch.reserve((parts, 2), torch.int32))
        return tiles.portable_launch(
            *(step, kernels.sdpa_decode, "decode", tiling, parts * jobs),
            o=step.view("o", tiling.v_width),
            row_outputs=step.row_outputs(),
            partials=Partials(output, row_max, row_sum, cuts),
            split=Split(problem.batch, queries, group, row_tiles, parts),
        )

    main = first_that_fits(map(launch, choices), step.target)
    step.add([main])
    if main.arguments["split"].parts > 1:
        step.add([_combining(step, main)])


def _combining(step: StepBuilder, main: Launch) -> Launch:
    split, width = main.arguments["split"], main.algorithm.v_width
    slots = _MANY_SLOTS if split.parts > _FEW_SLOTS * split.batch else _FEW_SLOTS
    tiling, starts_early = RowTiling(slots, cdiv(width, 64)), can_start_early(step.target)
    constants = {"WIDTH": width, "SLOTS_AT_ONCE": slots, "STARTS_EARLY": starts_early}
    return step.launch(
        kernels.sdpa_decode_combine,
        "decode_combine",
        tiling,
        (split.parts - 1) * step.problem.heads * split.most_queries,
        {**main.arguments, **{name: tl.constexpr(value) for name, value in constants.items()}},
        num_warps=tiling.warps,
        **{"launch_pdl": True} if starts_early else {},
    )
