"""The running softmax, and its weights recomputed from the stats.

Scores stay unscaled where possible, so that one fused multiply-add both scales them and
subtracts the row maximum. Stats are the natural-log sum of exponentials.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)
LN_2 = tl.constexpr(0.6931471805599453)
INFINITY = tl.constexpr(float("inf"))
_LOWEST_FLOAT = tl.constexpr(-3.4028234663852886e38)
# Below this, rounding an exponent moves it by 2 at most.
_HUGE_EXPONENT = tl.constexpr(2.0**26)


class Scale(NamedTuple):
    """The attention scale, as one factor before the row maximum is taken and one after."""

    early: Any  # None if the scale is positive, and so cannot change which score is largest.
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


@triton.jit
def finish(row_max: tl.tensor, row_sum: tl.tensor, scale: Scale) -> tl.tuple:
    """Each row's normalizer and stats: 0 and -inf if it saw no key."""
    log2_sum = tl.log2(row_sum)
    if scale.early is None:
        factor, shift = _exponent_terms(row_max, scale)
        log2_sum -= tl.fma(row_max, factor, -shift)
        row_max = _rounded_product(row_max, scale.late)
    is_empty = row_sum == 0
    stats = tl.where(is_empty, -INFINITY, row_max + log2_sum * LN_2)
    return tl.where(is_empty, 0.0, 1 / row_sum), stats


@triton.jit
def load_stats(pointers: tl.tensor, exists: tl.tensor) -> tl.tensor:
    """Stats for the backward pass. Empty and absent rows get +inf, and so no weight."""
    stats = tl.load(pointers, exists, INFINITY).to(tl.float32)
    return tl.where(stats == -INFINITY, INFINITY, stats)


@triton.jit
def recomputed_weights(products: tl.tensor, stats: tl.tensor, scale: tl.tensor) -> tl.tensor:
    """Rounds as `finish` does, so that even a huge score cancels against its stats."""
    return tl.exp2((_rounded_product(products, scale) - stats) * LOG2_E)
