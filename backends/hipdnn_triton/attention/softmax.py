"""The running softmax, and its weights recomputed from the stats.

Scores stay unscaled where possible, so that one fused multiply-add both scales them and
subtracts the row maximum. Stats are the natural-log sum of exponentials.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Work
from hipdnn_triton.primitives import LOG2_E
from hipdnn_triton.views import View, head_pointer, store_column

INFINITY = tl.constexpr(float("inf"))
_LOWEST_FLOAT = tl.constexpr(-3.4028234663852886e38)
# Below this, rounding an exponent moves it by 2 at most.
_HUGE_EXPONENT = tl.constexpr(2.0**26)


class Scale(NamedTuple):
    """The attention scale, as one factor before the row maximum is taken and one after."""

    early: Any  # None if nothing between here and the maximum needs it applied.
    late: Any


@triton.jit
def _rounded_product(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """`a * b`, which the compiler cannot fuse with a later addition."""
    return tl.fma(a, b, 0.0)


@triton.jit
def scaled_early(products: tl.tensor, scale: Scale) -> tl.tensor:
    if scale.early is not None:
        products = _rounded_product(products, scale.early)
    return products


@triton.jit
def _exponent_terms(row_max: tl.tensor, scale: Scale) -> tl.tuple:
    """Per row, the `factor` and `shift` that make a score's weight 2^(score * factor - shift).

    The shift is rounded and the fused product is not, so for huge scores their difference alone
    would overflow. Such rows round the factor up to a power of two, which makes both exact.
    Neighbouring floats are so far apart there that only the largest score has any weight.
    """
    factor = tl.cast(scale.late * LOG2_E, tl.float32)
    exact_factor = ((factor.to(tl.int32, bitcast=True) | 0x7FFFFF) + 1).to(tl.float32, bitcast=True)
    factor = tl.where(tl.abs(row_max * factor) < _HUGE_EXPONENT, factor, exact_factor)
    # A row that has seen only hidden scores must not compute -inf + inf.
    return factor, tl.maximum(row_max * factor, _LOWEST_FLOAT)


@triton.jit
def weigh(logits: tl.tensor, old_max: tl.tensor, new_max: tl.tensor, scale: Scale) -> tl.tuple:
    """A tile's unnormalized weights, and the factor that corrects all earlier ones."""
    if scale.early is None:
        factor, shift = _exponent_terms(new_max, scale)
        weights = tl.exp2(tl.fma(logits, factor[:, None], -shift[:, None]))
        correction = tl.exp2(_exponent_terms(old_max, scale)[1] - shift)
    else:
        shift = tl.maximum(new_max, _LOWEST_FLOAT)
        weights = tl.exp2((logits - shift[:, None]) * LOG2_E)
        correction = tl.exp2((old_max - shift) * LOG2_E)
    return weights, correction


class RowOutputs(NamedTuple):
    """What the forward pass may write for each query, and the sink that enters them."""

    stats: View
    max: View
    sum_exp: View
    sink: View


@triton.jit
def finish(
    row_max: tl.tensor,
    row_sum: tl.tensor,
    scale: Scale,
    outputs: RowOutputs,
    work: Work,
    rows: tl.tensor,
) -> tl.tensor:
    """Store the rows' outputs, and return their normalizers. A row that saw nothing gets 0."""
    weight = 1.0  # What the running weights must be multiplied by to be exp(logit - row_max).
    if scale.early is None:
        factor, shift = _exponent_terms(row_max, scale)
        weight = tl.exp2(tl.where(row_sum == 0, 0.0, -tl.fma(row_max, factor, -shift)))
        row_max = _rounded_product(row_max, scale.late)
    total = row_sum * weight
    if outputs.sink.base is not None:
        sink = tl.load(head_pointer(outputs.sink, 0, work.head)).to(tl.float32)
        keys_max, row_max = row_max, tl.maximum(row_max, sink)
        shift = tl.maximum(row_max, _LOWEST_FLOAT)
        weight *= tl.exp(keys_max - shift)
        total = row_sum * weight + tl.exp(sink - shift)
    batch, head, queries = work.batch, work.head, work.queries
    store_column(outputs.stats, batch, head, rows, queries, row_max + tl.log(total))
    store_column(outputs.max, batch, head, rows, queries, row_max)
    store_column(outputs.sum_exp, batch, head, rows, queries, total)
    return tl.where(total == 0, 0.0, weight / total)


@triton.jit
def recomputed_weights(logits: tl.tensor, stats: tl.tensor) -> tl.tensor:
    """The logits are rounded as the stats were, so that even a huge one cancels against them."""
    return tl.exp2((logits - stats) * LOG2_E)
