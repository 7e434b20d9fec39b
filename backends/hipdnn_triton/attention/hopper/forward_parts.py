"""A forward warpgroup's state and arithmetic, in whatever order a schedule takes them."""

from typing import Any, NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import dropout, geometry, softmax
from hipdnn_triton.attention.geometry import Shape, Tile, TileRange, Work
from hipdnn_triton.attention.hopper import fp8, layouts, mailbox
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.modifiers import Modifiers, head_state, logits_of, output_factor
from hipdnn_triton.attention.scaling import scaled_output
from hipdnn_triton.attention.score_tensors import ScoreView, locate
from hipdnn_triton.attention.softmax import INFINITY, LOWEST_FLOAT, RowOutputs
from hipdnn_triton.common.hopper import compiler_hints
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.views import View

_CACHE_LINE_BITS = gl.constexpr(1024)


class Shared(NamedTuple):
    q: Any  # One tile for each slot and warpgroup.
    k: Any
    v: Any
    mailbox: Any
    q_ring: Any
    k_ring: Any
    v_ring: Any


class Rows(NamedTuple):
    """The running softmax."""

    max: Any
    offset: Any  # For FP8: what was added to the exponents of the latest weights, and the sums.
    sums: Any


class Job(NamedTuple):
    """A warpgroup's share of some work."""

    number: Any  # How many the block had before.
    work: Work
    first_row: Any
    tiles: TileRange
    head_state: Any


@gluon.jit
def key_tiles(shape: Shape, work: Work, TILE: gl.constexpr) -> TileRange:
    """The last tile is always visited, hidden if need be, so that the pipeline has no gap."""
    tiles = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    end = gl.maximum(tiles.end, 1)
    return TileRange(gl.minimum(tiles.first, end - 1), tiles.first_whole, tiles.end_whole, end)


@gluon.jit
def is_kept(shape: Shape, work: Work, tile: gl.tensor, TILE: gl.constexpr) -> gl.tensor:
    head = gl.maximum(work.head, 0)
    return mailbox.block_is_kept(
        shape, work.batch, head, work.tile * TILE.rows, tile * TILE.columns
    )


@gluon.jit
def receive(
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    number: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> Job:
    work = mailbox.receive(shared.mailbox, shared.q_ring, number, shape)
    first_row = work.tile * TILE.rows + GROUP * WARPGROUP_ROWS
    state = head_state(modifiers, work.batch, gl.maximum(work.head, 0))
    return Job(number, work, first_row, key_tiles(shape, work, TILE), state)


@gluon.jit
def tile_of(shape: Shape, job: Job, tile: gl.tensor, TILE: gl.constexpr) -> Tile:
    queries = layouts.row_indices(job.first_row, TILE.columns)
    keys = tile * TILE.columns + layouts.column_offsets(TILE.columns)
    return geometry.tile_at(shape, job.work, gl.maximum(job.work.head, 0), queries, keys)


@gluon.jit
def prefetch(bias: ScoreView, shape: Shape, job: Job, tile: gl.tensor, TILE: gl.constexpr) -> None:
    """Into the L2 cache: a load from further away outlasts the product that should hide it."""
    if bias.query_stride is not None and bias.key_stride is not None:
        PER_LINE: gl.constexpr = _CACHE_LINE_BITS // bias.base.dtype.element_ty.primitive_bitwidth
        LAYOUT: gl.constexpr = gl.BlockedLayout([1, 1], [16, 2], [4, 1], [1, 0])
        queries = job.first_row + gl.arange(0, WARPGROUP_ROWS, gl.SliceLayout(1, LAYOUT))
        lines = gl.arange(0, (TILE.columns + PER_LINE - 1) // PER_LINE, gl.SliceLayout(0, LAYOUT))
        keys = gl.maximum(tile, job.tiles.first) * TILE.columns + lines * PER_LINE
        place = geometry.tile_at(shape, job.work, gl.maximum(job.work.head, 0), queries, keys)
        starts, inside = locate(bias, place)
        starts = gl.where(inside, starts, bias.base)
        gl.inline_asm_elementwise("prefetch.global.L2 [$1];", "=r,l", [starts], gl.int32, False, 1)


@gluon.jit
def start_scores(
    shared: Shared, job: Job, steps: gl.tensor, TILE: gl.constexpr, GROUP: gl.constexpr
) -> Any:
    q = slot_at(shared.q, job.number * TILE.groups + GROUP)
    return layouts.start_product(q, slot_at(shared.k, steps), TILE.qk_depth)


@gluon.jit
def _sum_within_threads(values: gl.tensor) -> gl.tensor:
    """Four sums for each row, one in each thread that holds a part of it."""
    by_thread = gl.reshape(values, [values.shape[0], values.shape[1] // 8, 4, 2])
    return gl.sum(gl.sum(by_thread, 1), 2)


@gluon.jit
def no_rows(TILE: gl.constexpr) -> Rows:
    """Of rows that have seen no key."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, layouts.accumulator_layout(TILE.columns))
    row_max = gl.full([WARPGROUP_ROWS], -INFINITY, gl.float32, LAYOUT)
    return Rows(
        row_max,
        gl.full_like(row_max, -LOWEST_FLOAT),
        gl.zeros_like(_sum_within_threads(layouts.zeros(TILE.columns))),
    )


@gluon.jit
def masked_logits(
    products: gl.tensor,
    bias: gl.tensor,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    TILE: gl.constexpr,
    FIRST: gl.constexpr,
) -> gl.tensor:
    place = tile_of(shape, job, tile, TILE)
    logits, _ = logits_of(layouts.as_usual(products), bias, modifiers, job.head_state, place)
    sign = gl.where(job.head_state.descale < 0, -1.0, 1.0) if modifiers.scale.early is None else 1.0
    if geometry.is_edge_tile(job.tiles, tile) | (sign < 0):
        queries = layouts.row_indices(job.first_row, TILE.columns)
        offsets = layouts.column_offsets(TILE.columns)
        mask = geometry.visible(shape, job.work, queries, tile * TILE.columns, offsets)
        if modifiers.scale.early is not None:
            logits = compiler_hints.kept_in_branch(logits)
        logits = gl.where(mask, logits * sign, -INFINITY)
    if FIRST:
        logits = gl.where(is_kept(shape, job.work, tile, TILE), logits, -INFINITY)
    return logits


@gluon.jit
def with_maxima(
    rows: Rows,
    logits: gl.tensor,
    shared: Shared,
    modifiers: Modifiers,
    job: Job,
    TILE: gl.constexpr,
) -> Rows:
    # Three warpgroups fill each other's waits, and are 7% faster with Triton's one chain.
    tile_max = gl.max(logits, 1) if TILE.groups == 3 else layouts.row_max(logits)
    row_max, offset = gl.maximum(rows.max, tile_max), rows.offset
    if shared.v.dtype.is_fp8():
        offset = fp8.offset_of(tile_max, row_max, modifiers.scale, job.head_state.descale)
    return Rows(row_max, offset, rows.sums)


@gluon.jit
def weights_of(
    logits: gl.tensor,
    before: Rows,
    rows: Rows,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    TILE: gl.constexpr,
) -> tl.tuple:
    """Also the rows with their new sums, and what corrects all earlier weights."""
    scale, state = modifiers.scale, job.head_state
    if shared.v.dtype.is_fp8():
        correction = gl.exp2(rows.offset - before.offset)
        if scale.early is not None:
            correction *= softmax.correction(before.max, rows.max, scale, state.descale)
        weights = softmax.weigh(logits, rows.max, scale, state.descale, rows.offset)
    else:
        correction = softmax.correction(before.max, rows.max, scale, state.descale)
        weights = softmax.weigh(logits, rows.max, scale, state.descale)
    factor = gl.convert_layout(correction, gl.SliceLayout(1, rows.sums.type.layout), True)
    sums = rows.sums * factor[:, None] + _sum_within_threads(weights)
    place = tile_of(shape, job, tile, TILE)
    weights = dropout.dropped(weights, modifiers.dropout, state.dropout_stream, place)
    return weights, Rows(rows.max, rows.offset, sums), correction


@gluon.jit
def store_output(
    o: View,
    row_outputs: RowOutputs,
    output: gl.tensor,
    rows: Rows,
    shared: Shared,
    modifiers: Modifiers,
    job: Job,
    TILE: gl.constexpr,
) -> None:
    row_sum = gl.convert_layout(gl.sum(rows.sums, 1), rows.max.type.layout, assert_trivial=True)
    work, queries = job.work, layouts.row_indices(job.first_row, TILE.columns)
    scale, descale, unlift = modifiers.scale, job.head_state.descale, 1.0
    if shared.v.dtype.is_fp8():
        unlift = gl.exp2(-rows.offset - softmax.shift_of(rows.max, scale, descale))
    normalizer = softmax.finish(
        rows.max, row_sum * unlift, scale, descale, row_outputs, work, queries
    )
    output *= layouts.per_row(normalizer * unlift * output_factor(modifiers), TILE.v_width)
    exists = layouts.row_indices(job.first_row, TILE.v_width) < work.queries
    output = scaled_output(output, modifiers.output, exists)
    layouts.store_rows(o, work.batch, work.head, job.first_row, work.queries, output)
