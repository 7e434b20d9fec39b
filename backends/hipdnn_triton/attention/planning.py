"""The limits of both tiers, and facts about a problem that their heuristics use."""

from hipdnn_py.dispatch.engine import require_types, supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.ir.attention import Attention, AttentionBackward, Side
from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.attention.lengths import GRANULE
from hipdnn_triton.common.support import check_triton_runs

# Indices are 32-bit, and a bound added to a row and a diagonal must still fit.
_MAX_LENGTH = 2**28
_MAX_ROWS = 2**31 - 1


def check_triton_can_run(problem: Attention, target: Target) -> None:
    check_triton_runs(target)
    require_types(problem, (DataType.HALF, DataType.BFLOAT16, DataType.FLOAT), (DataType.FLOAT,))
    length = max(problem.queries, problem.keys)
    supported_if(length <= _MAX_LENGTH, f"a sequence has {length} tokens; the limit is 2^28")
    sides = (problem.query_side, problem.key_side)[: 1 + tiles_keys(problem)]
    granules = max(granules_at_most(side, problem) for side in sides)
    rows = granules * GRANULE.value * problem.heads
    supported_if(
        rows <= _MAX_ROWS,
        f"heads x tokens, with lengths rounded up to 128, is {rows}; the limit is 2^31 - 1",
    )


def is_all_fp8(problem: Attention) -> bool:
    return all(spec.data_type in FP8_TYPES for spec in problem.operands.values())


def tiles_keys(problem: Attention) -> bool:
    """Whether some kernel may have a block for each tile of keys."""
    transposes_v = is_all_fp8(problem) and not problem.page_tables
    return isinstance(problem, AttentionBackward) or transposes_v


def is_triangular(problem: Attention) -> bool:
    """Whether some tiles have far more work than others."""
    band = problem.band
    if band.left is not None and band.right is not None:
        return 2 * (band.left + band.right) > problem.keys
    return band.hides_keys


def granules_at_most(side: Side, problem: Attention) -> int:
    each = problem.batch * cdiv(side.max_length, GRANULE.value)
    packed = side.max_total // GRANULE.value + problem.batch
    return int(min(each, packed) if problem.has_variable_lengths else each)
