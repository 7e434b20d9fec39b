"""Host-side decisions that both tiers make alike."""

from typing import Any

import triton.language as tl

from hipdnn_py.dispatch.engine import require_types, supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.nodes.sdpa.problem import Attention, AttentionForward
from hipdnn_triton.arguments import HostScalar
from hipdnn_triton.attention.order import Order, order_of
from hipdnn_triton.attention.softmax import Scale
from hipdnn_triton.compat import INTERPRETED

# Indices are 32-bit, and a bound added to a row and a diagonal must still fit.
_MAX_LENGTH = 2**28
_MAX_ROWS = 2**31 - 1
# A scale outside this range could leave float32's once it is folded into an exponent.
_FOLDABLE_SCALES = (2.0**-60, 2.0**60)


def cdiv(size: int, tile: int) -> int:
    return -(-size // tile)


def check_triton_can_run(problem: Attention, target: Target) -> None:
    supported_if(
        target.is_gpu or INTERPRETED or target.device.type == "meta",
        f"Triton needs a GPU, or TRITON_INTERPRET=1 to run on {target.device}",
    )
    require_types(problem, (DataType.HALF, DataType.BFLOAT16, DataType.FLOAT), (DataType.FLOAT,))
    length = max(problem.queries, problem.keys)
    supported_if(length <= _MAX_LENGTH, f"a sequence has {length} tokens; the limit is 2^28")
    rows = problem.batch * problem.heads * length
    supported_if(rows <= _MAX_ROWS, f"batch x heads x length is {rows}; the limit is 2^31 - 1")


def scale_argument(problem: Attention) -> Any:
    return problem.scale if isinstance(problem.scale, float) else HostScalar(problem.scale.uid)


def forward_scale(problem: AttentionForward) -> Scale:
    scale = scale_argument(problem)
    smallest, largest = _FOLDABLE_SCALES
    if isinstance(scale, float) and smallest <= scale <= largest and not problem.unfuse_fma:
        return Scale(early=None, late=scale)
    return Scale(early=scale, late=tl.constexpr(1.0))


def is_triangular(problem: Attention) -> bool:
    """Whether some tiles have far more work than others."""
    band = problem.band
    if band.left is not None and band.right is not None:
        return 2 * (band.left + band.right) > problem.keys
    return band.hides_keys


def query_tile_order(problem: Attention, tile: int) -> Order:
    """For kernels in which a block owns queries and walks the keys."""
    key_bytes = (problem.qk_dim + problem.v_dim) * problem.k.torch_type.itemsize
    return order_of(
        batch=problem.batch,
        heads=problem.heads,
        tiles=cdiv(problem.queries, tile),
        bytes_per_head=cdiv(problem.keys * key_bytes, problem.heads_per_k),
        uneven=problem.band.hides_keys,
        last_tile_first=problem.band.right is not None,
    )


def key_tile_order(problem: Attention, tile: int, heads_per_block: int) -> Order:
    """For kernels in which a block owns keys and walks the queries of several heads."""
    query_bytes = (3 * problem.qk_dim + problem.v_dim) * problem.q.torch_type.itemsize
    return order_of(
        batch=problem.batch,
        heads=problem.heads // heads_per_block,
        tiles=cdiv(problem.keys, tile),
        # Blocks move through their heads in step, so one head of each is in the cache.
        bytes_per_head=problem.queries * query_bytes,
        uneven=problem.band.hides_keys,
        last_tile_first=problem.band.right is None,
    )
