"""Summing dK and dV over the query heads that share a K or V head.

A block sums some of those heads in registers. If that is not all of them, blocks write float32
partial sums, and a last pass adds those in a fixed order.
"""

import math

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.nodes.sdpa.problem import AttentionBackward
from hipdnn_py.tensor import TensorSpec
from hipdnn_triton.arguments import Scratch
from hipdnn_triton.attention.keys import RowTiling, padded_width, signature_of
from hipdnn_triton.attention.planning import cdiv, is_triangular
from hipdnn_triton.launch import Launch
from hipdnn_triton.views import View, load_tile, store_tile, view_of

_NOMINAL_KEY_TILE = 128
# The fixed cost of a block, and of its partial sums, in queries that could be processed instead.
_BLOCK_COST = 128
_PARTIAL_SUM_COST = 384


@attrs.frozen
class HeadGroups:
    heads_per_block: int
    dk: TensorSpec  # Where blocks write: one head for each `heads_per_block` query heads.
    dv: TensorSpec
    final_launches: tuple[Launch, ...]


def plan_head_groups(problem: AttentionBackward, target: Target, scratch: Scratch) -> HeadGroups:
    heads_per_block = _heads_per_block(problem, target)
    block_heads = problem.heads // heads_per_block
    destinations, launches = [], []
    for name, gradient in (("dk", problem.dk), ("dv", problem.dv)):
        batch, heads, keys, head_dim = gradient.dims
        if heads == block_heads:
            destinations.append(gradient)
        else:
            partials = scratch.reserve((batch, block_heads, keys, head_dim), torch.float32)
            destinations.append(partials)
            launches.append(_sum_launch(name, problem, partials, gradient))
    return HeadGroups(heads_per_block, destinations[0], destinations[1], tuple(launches))


def _heads_per_block(problem: AttentionBackward, target: Target) -> int:
    """As many as possible, unless that leaves processors idle."""
    shared = math.gcd(problem.heads_per_k, problem.heads_per_v)

    def estimated_time(heads: int) -> float:
        blocks = problem.batch * problem.heads // heads * cdiv(problem.keys, _NOMINAL_KEY_TILE)
        overhead = _BLOCK_COST + (_PARTIAL_SUM_COST if heads < shared else 0)
        longest, waves = heads * problem.queries, blocks / target.processors
        if is_triangular(problem):
            return max(longest + overhead, waves * (longest / 2 + overhead))
        return math.ceil(waves) * (longest + overhead)

    return min((n for n in range(shared, 0, -1) if shared % n == 0), key=estimated_time)


def _sum_launch(
    name: str, problem: AttentionBackward, partials: TensorSpec, total: TensorSpec
) -> Launch:
    batch, heads, keys, head_dim = total.dims
    width = padded_width(head_dim, at_least=16)
    tiling = RowTiling(rows=2048 // width, warps=4)
    arguments = {
        "partials": view_of(partials, width),
        "total": view_of(total, width),
        "heads": heads,
        "partials_per_head": partials.dims[1] // heads,
        "keys": keys,
        "ROWS": tl.constexpr(tiling.rows),
        "WIDTH": tl.constexpr(width),
    }
    return Launch(
        sdpa_backward_sum_heads,
        signature_of(f"bwd_sum_{name}", problem),
        tiling,
        batch * heads * cdiv(keys, tiling.rows),
        arguments,
        {"num_warps": tiling.warps},
    )


@triton.jit
def sdpa_backward_sum_heads(
    partials: View,
    total: View,
    heads: tl.tensor,
    partials_per_head: tl.tensor,
    keys: tl.tensor,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    tiles = tl.cdiv(keys, ROWS)
    batch, head = tl.program_id(0) // tiles // heads, tl.program_id(0) // tiles % heads
    rows, columns = tl.program_id(0) % tiles * ROWS + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    result = tl.zeros([ROWS, WIDTH], tl.float32)
    for part in range(partials_per_head):
        result += load_tile(partials, batch, head * partials_per_head + part, rows, columns, keys)
    store_tile(total, batch, head, rows, columns, keys, result)
