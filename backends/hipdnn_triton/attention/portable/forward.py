"""The forward kernel. A block owns a tile of queries and walks the keys that they can see."""

import triton
import triton.language as tl

from hipdnn_triton.attention import geometry, softmax
from hipdnn_triton.attention.geometry import Shape
from hipdnn_triton.attention.order import Order, Work, work_at
from hipdnn_triton.attention.softmax import INFINITY, Scale
from hipdnn_triton.compat import dot, rounded
from hipdnn_triton.views import View, load_tile, row_pointers, store_tile


@triton.jit
def sdpa_forward_portable(
    q: View,
    k: View,
    v: View,
    o: View,
    stats: View,
    shape: Shape,
    order: Order,
    scale: Scale,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    work = work_at(order, tl.program_id(0))
    batch, head = work.batch, work.head
    scores = geometry.scores_of(shape)
    tiles = geometry.column_tiles(
        scores, shape.band, work.tile * TILE.queries, TILE.queries, TILE.keys
    )
    rows = work.tile * TILE.queries + tl.arange(0, TILE.queries)
    q_tile = load_tile(q, batch, head, rows, tl.arange(0, TILE.qk_width), scores.rows).to(OPERAND)

    state = (
        tl.zeros([TILE.queries, TILE.v_width], tl.float32),
        tl.full([TILE.queries], -INFINITY, tl.float32),
        tl.zeros([TILE.queries], tl.float32),
    )
    for tile in range(tiles.first_whole, tiles.end_whole):
        state = _attend(state, q_tile, k, v, shape, scale, work, rows, tile, TILE, MASKED=False)
    for index in tl.range(geometry.count_edge_tiles(tiles), num_stages=1):
        edge = geometry.edge_tile(tiles, index)
        state = _attend(state, q_tile, k, v, shape, scale, work, rows, edge, TILE, MASKED=True)

    output, row_max, row_sum = state
    normalizer, log_sum = softmax.finish(row_max, row_sum, scale)
    output *= normalizer[:, None]
    store_tile(o, batch, head, rows, tl.arange(0, TILE.v_width), scores.rows, output)
    if stats.base is not None:
        log_sum = rounded(log_sum, stats.base.dtype.element_ty)
        tl.store(row_pointers(stats, batch, head, rows), log_sum, rows < scores.rows)


@triton.jit
def load_keys_and_values(
    k: View,
    v: View,
    shape: Shape,
    batch: tl.tensor,
    query_head: tl.tensor,
    keys: tl.tensor,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    k_head, v_head = query_head // shape.heads_per_k, query_head // shape.heads_per_v
    k_tile = load_tile(k, batch, k_head, keys, tl.arange(0, TILE.qk_width), shape.keys)
    v_tile = load_tile(v, batch, v_head, keys, tl.arange(0, TILE.v_width), shape.keys)
    return k_tile.to(OPERAND), v_tile.to(OPERAND)


@triton.jit
def _attend(
    state: tl.tuple,
    q_tile: tl.tensor,
    k: View,
    v: View,
    shape: Shape,
    scale: Scale,
    work: Work,
    rows: tl.tensor,
    tile: tl.tensor,
    TILE: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    """Fold one tile of keys into the running output, row maximum and row sum."""
    output, row_max, row_sum = state
    first_key, offsets = tile * TILE.keys, tl.arange(0, TILE.keys)
    k_tile, v_tile = load_keys_and_values(
        k, v, shape, work.batch, work.head, first_key + offsets, TILE, q_tile.dtype
    )
    logits = softmax.scaled_early(dot(q_tile, k_tile.T, None), scale)
    if MASKED:
        mask = geometry.visible(geometry.scores_of(shape), shape.band, rows, first_key, offsets)
        logits = tl.where(mask, logits, -INFINITY)
    new_max = tl.maximum(row_max, tl.max(logits, 1))
    weights, correction = softmax.weigh(logits, row_max, new_max, scale)
    output = dot(rounded(weights, v_tile.dtype), v_tile, output * correction[:, None])
    return output, new_max, row_sum * correction + tl.sum(weights, 1)
