"""The forward kernel. A block owns a tile of queries and walks the keys that they can see."""

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry, softmax
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.modifiers import (
    Modifiers,
    head_state,
    load_bias,
    logits_of,
    output_factor,
)
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.portable.operands import Operands, load_keys
from hipdnn_triton.attention.scaling import scaled_output
from hipdnn_triton.attention.softmax import INFINITY, RowOutputs
from hipdnn_triton.common.views import View, load_tile, store_tile
from hipdnn_triton.runtime.compat import dot, rounded


@triton.jit
def sdpa_forward_portable(
    operands: Operands,
    o: View,
    row_outputs: RowOutputs,
    shape: Shape,
    order: Order,
    modifiers: Modifiers,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    if tl.program_id(0) >= total_of(order):
        return
    work = work_at(order, shape, tl.program_id(0))
    batch, head = work.batch, work.head
    tiles = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    rows = work.tile * TILE.rows + tl.arange(0, TILE.rows)
    q = load_tile(operands.q, batch, head, rows, tl.arange(0, TILE.qk_width), work.queries)
    own = (q.to(OPERAND), head, rows, head_state(modifiers, batch, head))
    running = nothing_seen(TILE.rows, TILE.v_width)
    for tile in range(tiles.first_whole, tiles.end_whole):
        running = attend(running, own, operands, shape, modifiers, work, tile, TILE, MASKED=False)
    for index in tl.range(geometry.count_edge_tiles(tiles), num_stages=1):
        edge = geometry.edge_tile(tiles, index)
        running = attend(running, own, operands, shape, modifiers, work, edge, TILE, MASKED=True)
    store_results(running, o, row_outputs, modifiers, work, rows)


@triton.jit
def nothing_seen(ROWS: tl.constexpr, WIDTH: tl.constexpr) -> tl.tuple:
    """The running output, row maximum and row sum."""
    row_max = tl.full([ROWS], -INFINITY, tl.float32)
    return tl.zeros([ROWS, WIDTH], tl.float32), row_max, tl.zeros([ROWS], tl.float32)


@triton.jit
def store_results(
    running: tl.tuple,
    o: View,
    row_outputs: RowOutputs,
    modifiers: Modifiers,
    work: Work,
    rows: tl.tensor,
) -> None:
    output, row_max, row_sum = running
    normalizer = softmax.finish(row_max, row_sum, modifiers.scale, 1.0, row_outputs, work, rows)
    output *= (normalizer * output_factor(modifiers))[:, None]
    output = scaled_output(output, modifiers.output, rows < work.queries)
    store_tile(o, work.batch, work.head, rows, tl.arange(0, output.shape[1]), work.queries, output)


@triton.jit
def attend(
    running: tl.tuple,
    own: tl.tuple,
    operands: Operands,
    shape: Shape,
    modifiers: Modifiers,
    work: Work,
    column_tile: tl.tensor,
    TILE: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    """Fold one tile of keys into the running results. The rows may have a head each."""
    output, row_max, row_sum = running
    q, heads, rows, state = own
    first_key, offsets = column_tile * TILE.columns, tl.arange(0, TILE.columns)
    if geometry.block_is_kept(shape, work.batch, work.head, work.tile * TILE.rows, first_key):
        k, v = load_keys(operands, shape, work, work.head, first_key, TILE.columns, TILE, q.dtype)
        tile = geometry.tile_at(shape, work, heads, rows, first_key + offsets)
        logits, _ = logits_of(dot(q, k.T, None), load_bias(modifiers, tile), modifiers, state, tile)
        if MASKED:
            mask = geometry.visible(shape, work, rows, first_key, offsets)
            logits = tl.where(mask, logits, -INFINITY)
        new_max = tl.maximum(row_max, tl.max(logits, 1))
        weights = softmax.weigh(logits, new_max, modifiers.scale, state.descale)
        correction = softmax.correction(row_max, new_max, modifiers.scale, state.descale)
        row_max, row_sum = new_max, row_sum * correction + tl.sum(weights, 1)
        weights = dropout.dropped(weights, modifiers.dropout, state.dropout_stream, tile)
        output = dot(rounded(weights, v.dtype), v, output * correction[:, None])
    return output, row_max, row_sum
