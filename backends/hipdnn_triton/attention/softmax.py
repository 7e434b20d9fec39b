"""The online softmax of the forward pass, and P as the backward pass recomputes it.

The forward pass keeps each row's maximum and sum so far. Its P is unnormalized: the exponential of
a logit less that maximum. When the maximum grows, a *correction* rescales what came before. The
pass ends by storing the *stats*, each row's log-sum-exp, which is all that recomputing P needs.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import WorkTile
from hipdnn_triton.attention.scaling import update_amax
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common.field_types import Address, Scalar, Tile
from hipdnn_triton.common.formats import magnitude_bits
from hipdnn_triton.common.views import View, head_pointer, store_column

INFINITY = tl.constexpr(float("inf"))
LOWEST_FLOAT = tl.constexpr(-3.4028234663852886e38)
_HUGE_EXPONENT = tl.constexpr(2.0**26)  # Below this, rounding an exponent moves it by 2 at most.
_MANTISSA_BITS = tl.constexpr(0x7FFFFF)


class Scale(NamedTuple):
    """The attention scale, which is applied either early or late.

    Late is faster: the maximum is taken of unscaled scores, and one fused multiply-add then both
    scales a score and subtracts the maximum. But a bias or a score modifier needs it early.
    """

    early: Scalar = None
    late: Scalar = None
    descales: tuple[Scalar, ...] = ()  # FP8's. Their product is the `descale` of functions below.


@triton.jit
def rounded_product(a: Tile, b: Tile) -> Tile:
    """`a * b`, which the compiler cannot fuse with a later addition."""
    return tl.fma(a, b, 0.0)


@triton.jit
def scaled_early(scores: Tile, scale: Scale, descale: Scalar) -> Tile:
    if scale.early is not None:
        scores = rounded_product(scores, scale.early * descale)
    return scores


@triton.jit
def late_scale(scale: Scale, descale: Scalar) -> Scalar:
    """It is positive, so a kernel with a negative `descale` must negate its scores."""
    if scale.early is not None:
        return tl.cast(1.0, tl.float32)
    elif scale.descales.__len__() == 0:
        return scale.late
    else:  # Under this bound no score of FP8 operands matters, and 0 would give -inf * 0.
        return tl.maximum(tl.abs(scale.late * descale), 2.0**-60, tl.PropagateNan.ALL)


@triton.jit
def exponent_terms(row_max: Tile, late: Scalar) -> tl.tuple:
    """For each row, the `factor` and the `shift` in P = 2^(score * factor - shift).

    The shift is rounded and the fused product is not, so for huge scores their difference alone
    would overflow. Such rows round the factor up to a power of two, which makes both exact.
    Neighbouring floats are so far apart there that only the largest score has any weight.
    """
    factor = tl.cast(late * LOG2_E, tl.float32)
    # Adding 1 to a mantissa of all ones carries into the exponent.
    power_bits = (factor.to(tl.int32, bitcast=True) | _MANTISSA_BITS) + 1
    power_of_two = power_bits.to(tl.float32, bitcast=True)
    factor = tl.where(tl.abs(row_max * factor) < _HUGE_EXPONENT, factor, power_of_two)
    # A row that has seen only hidden scores must not compute -inf + inf.
    return factor, tl.maximum(row_max * factor, LOWEST_FLOAT)


@triton.jit
def row_shift(row_max: Tile, scale: Scale, descale: Scalar) -> Tile:
    """The `shift` of `exponent_terms`. With an early scale there is none."""
    if scale.early is None:
        _, shift = exponent_terms(row_max, late_scale(scale, descale))
        return shift
    else:
        return tl.cast(0.0, tl.float32)


@triton.jit
def early_exponents(logits: Tile, row_max: Tile) -> Tile:
    """The log2 of unnormalized P, for logits that were scaled early."""
    return (logits - tl.maximum(row_max, LOWEST_FLOAT)[:, None]) * LOG2_E


@triton.jit
def unnormalized_p(logits: Tile, row_max: Tile, scale: Scale, descale: Scalar) -> Tile:
    if scale.early is None:
        factor, shift = exponent_terms(row_max, late_scale(scale, descale))
        exponents = tl.fma(logits, factor[:, None], -shift[:, None])
    else:
        exponents = early_exponents(logits, row_max)
    return tl.exp2(exponents)


@triton.jit
def correction(old_max: Tile, new_max: Tile, scale: Scale, descale: Scalar) -> Tile:
    """The factor that turns P under the old maximum into P under the new one."""
    if scale.early is None:
        return tl.exp2(row_shift(old_max, scale, descale) - row_shift(new_max, scale, descale))
    else:
        return tl.exp2((old_max - tl.maximum(new_max, LOWEST_FLOAT)) * LOG2_E)


class RowOutputs(NamedTuple):
    """What the forward pass may write for each query, and the sink, which enters all of it."""

    stats: View
    max: View
    sum_exp: View
    sink: View
    amax_s: Address  # The largest element of P.


@triton.jit
def finish(
    row_max: Tile,
    row_sum: Tile,
    scale: Scale,
    descale: Scalar,
    outputs: RowOutputs,
    work: WorkTile,
    rows: Tile,
) -> Tile:
    """Stores the rows' outputs, and returns what normalizes O: 0 for a row that saw no key."""
    # Unnormalized P times this is exp(logit - row_max). It undoes the rounding of the shift.
    factor = 1.0
    if scale.early is None:
        late = late_scale(scale, descale)
        per_score, shift = exponent_terms(row_max, late)
        factor = tl.exp2(tl.where(row_sum == 0, 0.0, -tl.fma(row_max, per_score, -shift)))
        row_max = rounded_product(row_max, late)
    total = row_sum * factor

    largest_p = 1.0
    if outputs.sink.base is not None:  # A sink is one more logit in each row, with no value.
        sink = tl.load(head_pointer(outputs.sink, 0, work.head)).to(tl.float32)
        max_of_keys = row_max
        row_max = tl.maximum(row_max, sink)
        finite_max = tl.maximum(row_max, LOWEST_FLOAT)
        largest_p = tl.exp(max_of_keys - finite_max)
        factor *= largest_p
        total = row_sum * factor + tl.exp(sink - finite_max)

    batch, head, query_count = work.batch, work.head, work.query_count
    store_column(outputs.stats, batch, head, rows, query_count, row_max + tl.log(total))
    store_column(outputs.max, batch, head, rows, query_count, row_max)
    store_column(outputs.sum_exp, batch, head, rows, query_count, total)
    if outputs.amax_s is not None:
        largest_p = tl.where(total == 0, 0.0, largest_p / total)
        update_amax(outputs.amax_s, magnitude_bits(largest_p), rows < query_count)
    return tl.where(total == 0, 0.0, factor / total)


@triton.jit
def recomputed_p(logits: Tile, stats: Tile, residuals: Tile) -> Tile:
    """The logits are rounded as the stats were, so that even a huge one cancels against them.

    `residuals.py` tells what the residuals are.
    """
    return tl.exp2((logits - stats) * LOG2_E - residuals)
