"""The running softmax, and its weights recomputed from the stats.

Scores stay unscaled where possible, so that one fused multiply-add both scales them and
subtracts the row maximum. Stats are the natural-log sum of exponentials.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Work
from hipdnn_triton.attention.scaling import raise_amax
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common.formats import magnitude_bits
from hipdnn_triton.common.views import View, head_pointer, store_column

INFINITY = tl.constexpr(float("inf"))
LOWEST_FLOAT = tl.constexpr(-3.4028234663852886e38)
# Below this, rounding an exponent moves it by 2 at most.
_HUGE_EXPONENT = tl.constexpr(2.0**26)


class Scale(NamedTuple):
    """The attention scale, as one factor before the row maximum is taken and one after."""

    early: Any  # None if nothing between here and the maximum needs it applied.
    late: Any
    descales: Any = ()  # Their product, a kernel's `descale`, joins whichever is there.


@triton.jit
def _rounded_product(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """`a * b`, which the compiler cannot fuse with a later addition."""
    return tl.fma(a, b, 0.0)


@triton.jit
def scaled_early(products: tl.tensor, scale: Scale, descale: tl.tensor) -> tl.tensor:
    if scale.early is not None:
        products = _rounded_product(products, scale.early * descale)
    return products


@triton.jit
def late_scale(scale: Scale, descale: tl.tensor) -> tl.tensor:
    """Positive, so a kernel with a negative `descale` must negate its products."""
    if scale.early is not None:
        return tl.cast(1.0, tl.float32)
    elif scale.descales.__len__() == 0:
        return scale.late
    else:  # Below the bound, all weights of FP8 products are 1.
        return tl.maximum(tl.abs(scale.late * descale), 2.0**-60, tl.PropagateNan.ALL)


@triton.jit
def _exponent_terms(row_max: tl.tensor, late: tl.tensor) -> tl.tuple:
    """Per row, the `factor` and `shift` that make a score's weight 2^(score * factor - shift).

    The shift is rounded and the fused product is not, so for huge scores their difference alone
    would overflow. Such rows round the factor up to a power of two, which makes both exact.
    Neighbouring floats are so far apart there that only the largest score has any weight.
    """
    factor = tl.cast(late * LOG2_E, tl.float32)
    exact_factor = ((factor.to(tl.int32, bitcast=True) | 0x7FFFFF) + 1).to(tl.float32, bitcast=True)
    factor = tl.where(tl.abs(row_max * factor) < _HUGE_EXPONENT, factor, exact_factor)
    # A row that has seen only hidden scores must not compute -inf + inf.
    return factor, tl.maximum(row_max * factor, LOWEST_FLOAT)


@triton.jit
def shift_of(row_max: tl.tensor, scale: Scale, descale: tl.tensor) -> tl.tensor:
    """What `weigh` takes from a row's scaled exponents. Early logits lose their maximum first."""
    if scale.early is None:
        return _exponent_terms(row_max, late_scale(scale, descale))[1]
    else:
        return tl.cast(0.0, tl.float32)


@triton.jit
def weigh(
    logits: tl.tensor,
    row_max: tl.tensor,
    scale: Scale,
    descale: tl.tensor,
    offset: tl.tensor = None,
) -> tl.tensor:
    """A tile's unnormalized weights. An `offset` is added to the exponents, and no shift taken."""
    if scale.early is None:
        factor, shift = _exponent_terms(row_max, late_scale(scale, descale))
        if offset is None:
            exponents = tl.fma(logits, factor[:, None], -shift[:, None])
        else:
            exponents = tl.fma(logits, factor[:, None], offset[:, None])
    else:
        exponents = (logits - tl.maximum(row_max, LOWEST_FLOAT)[:, None]) * LOG2_E
        if offset is not None:
            exponents += offset[:, None]
    return tl.exp2(exponents)


@triton.jit
def correction(
    old_max: tl.tensor, new_max: tl.tensor, scale: Scale, descale: tl.tensor
) -> tl.tensor:
    """What makes weights under the old maximum those under the new."""
    if scale.early is None:
        return tl.exp2(shift_of(old_max, scale, descale) - shift_of(new_max, scale, descale))
    else:
        return tl.exp2((old_max - tl.maximum(new_max, LOWEST_FLOAT)) * LOG2_E)


class RowOutputs(NamedTuple):
    """What the forward pass may write for each query, and the sink that enters them."""

    stats: View
    max: View
    sum_exp: View
    sink: View
    amax_s: Any


@triton.jit
def finish(
    row_max: tl.tensor,
    row_sum: tl.tensor,
    scale: Scale,
    descale: tl.tensor,
    outputs: RowOutputs,
    work: Work,
    rows: tl.tensor,
) -> tl.tensor:
    """Store the rows' outputs, and return their normalizers. A row that saw nothing gets 0."""
    weight = 1.0  # What the running weights must be multiplied by to be exp(logit - row_max).
    if scale.early is None:
        late = late_scale(scale, descale)
        factor, shift = _exponent_terms(row_max, late)
        weight = tl.exp2(tl.where(row_sum == 0, 0.0, -tl.fma(row_max, factor, -shift)))
        row_max = _rounded_product(row_max, late)
    total, largest = row_sum * weight, 1.0
    if outputs.sink.base is not None:
        sink = tl.load(head_pointer(outputs.sink, 0, work.head)).to(tl.float32)
        keys_max, row_max = row_max, tl.maximum(row_max, sink)
        shift = tl.maximum(row_max, LOWEST_FLOAT)
        largest = tl.exp(keys_max - shift)
        weight *= largest
        total = row_sum * weight + tl.exp(sink - shift)
    batch, head, queries = work.batch, work.head, work.queries
    store_column(outputs.stats, batch, head, rows, queries, row_max + tl.log(total))
    store_column(outputs.max, batch, head, rows, queries, row_max)
    store_column(outputs.sum_exp, batch, head, rows, queries, total)
    if outputs.amax_s is not None:
        largest = tl.where(total == 0, 0.0, largest / total)
        raise_amax(outputs.amax_s, magnitude_bits(largest), rows < queries)
    return tl.where(total == 0, 0.0, weight / total)


@triton.jit
def recomputed_weights(logits: tl.tensor, stats: tl.tensor, residuals: tl.tensor) -> tl.tensor:
    """The logits are rounded as the stats were, so that even a huge one cancels against them.

    `residuals.py` tells what the residuals are.
    """
    return tl.exp2((logits - stats) * LOG2_E - residuals)
