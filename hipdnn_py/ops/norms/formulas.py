"""The arithmetic of every norm. The norms differ only in the axes of their statistics."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from hipdnn_py.ir import layout
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer

# A deviation past the first is scaled by the second, so that its square cannot overflow.
_HUGE_DEVIATION, _SCALE_DOWN = 2.0**42, 2.0**-85


class Statistics(NamedTuple):
    mean: Traced | None  # None for an RMS norm.
    inverse: Traced  # `1 / sqrt(variance + epsilon)`, which hipDNN calls the inverse variance.


def inverse_of(m: Tracer, deviations: Sequence[Traced], epsilon: Traced) -> Traced:
    """The variance is the sum of the squares of the `deviations`."""
    is_huge = functools.reduce(m.maximum, deviations) > _HUGE_DEVIATION
    factor = m.where(is_huge, _SCALE_DOWN, 1.0)
    total = m.where(is_huge, 0.0, epsilon)
    for deviation in deviations:
        scaled = deviation * factor
        total = total + scaled * scaled
    return m.rsqrt(total) * factor


def statistics(m: Tracer, x: Traced, dims: Dims, epsilon: Traced, *, centres: bool) -> Statistics:
    """Over the axes on which `dims` have 1."""
    if not centres:
        root = m.reduce(x, Combine.ROOT_MEAN_SQUARE, dims)
        return Statistics(None, inverse_of(m, [root], epsilon))
    mean, deviation = m.reduce(x, Combine.MEAN, dims), m.reduce(x, Combine.DEVIATION, dims)
    return Statistics(mean, inverse_of(m, [deviation], epsilon))


def normalized(x: Traced, found: Statistics, scale: Traced | None, bias: Traced | None) -> Traced:
    y = x if found.mean is None else x - found.mean
    if scale is None:
        y = y * found.inverse
    elif _are_few_together(scale, found.inverse, x):
        y = y * (found.inverse * scale)  # One product for each element, in the gradient too.
    else:
        y = y * found.inverse * scale
    return y if bias is None else y + bias


def _are_few_together(a: Traced, b: Traced, x: Traced) -> bool:
    return layout.broadcasts_to(a.value.dims, b.value.dims) and b.value.dims != x.value.dims


def backward(
    m: Tracer, dy: Traced, x: Traced, scale: Traced, found: Statistics
) -> tuple[Traced, Traced, Traced]:
    """The gradients of x, of the scale and of a bias like it, if the statistics are those of x."""
    dims = found.inverse.value.dims
    share = math.prod(dims) / math.prod(x.value.dims)
    unit = normalized(x, found, None, None)
    products = dy * unit
    if _are_few_together(scale, found.inverse, x):  # The same two sums then serve all three.
        products, dy_sums = m.sum_to(products, dims), m.sum_to(dy, dims)
        dscale, dbias = m.sum_to(products, scale.value.dims), m.sum_to(dy_sums, scale.value.dims)
        rest = dy - unit * (products * share)
        rest = rest if found.mean is None else rest - dy_sums * share
        return rest * (found.inverse * scale), dscale, dbias

    scaled = dy * scale
    rest = scaled - unit * (m.sum_to(products * scale, dims) * share)
    rest = rest if found.mean is None else rest - m.sum_to(scaled, dims) * share
    dscale, dbias = m.sum_to(products, scale.value.dims), m.sum_to(dy, scale.value.dims)
    return rest * found.inverse, dscale, dbias
