"""The arithmetic of every norm. The norms differ only in the axes of their statistics."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from hipdnn_py.ir import layout, sizes
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, constant
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec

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
    elif _is_constant_along_rows(scale, found.inverse, x):
        y = y * (found.inverse * scale)  # This saves a product for each element.
    else:
        y = y * found.inverse * scale
    return y if bias is None else y + bias


def _is_constant_along_rows(scale: Traced, statistic: Traced, x: Traced) -> bool:
    """As a batch norm's scale is. Rows of one element do not count."""
    dims = statistic.value.dims
    return layout.broadcasts_to(scale.value.dims, dims) and dims != x.value.dims


class Gradients(NamedTuple):
    dx: Traced
    dscale: Traced
    dbias: Traced
    depsilon: Traced


@attrs.frozen
class Backward:
    """A norm's gradients. Derived ones would take more sums, and more work for each element."""

    def _means(self, m: Tracer, sums: Traced, dims: Dims, length: int) -> Traced:
        """Of the `length` terms for each statistic, which may be partly added up already."""
        return m.sum_to(sums, dims) * sizes.ratio(1, length)

    def gradients(
        self, m: Tracer, dy: Traced, x: Traced, scale: Traced, found: Statistics
    ) -> Gradients:
        dims, scale_dims = found.inverse.value.dims, scale.value.dims
        length = math.prod(x.value.dims) // math.prod(dims)
        unit = normalized(x, found, None, None)
        # Along the axes where neither the scale nor the statistics change, two sums serve all.
        shared_dims = layout.broadcast_dims(dims, scale_dims)
        products, sums = m.sum_to(dy * unit, shared_dims), m.sum_to(dy, shared_dims)

        slope = self._means(m, products * scale, dims, length)
        rest = dy * scale - unit * slope
        if found.mean is not None:
            rest = rest - self._means(m, sums * scale, dims, length)
        by_variance = slope * found.inverse * found.inverse * sizes.ratio(-length, 2)
        return Gradients(
            dx=rest * found.inverse,
            dscale=m.sum_to(products, scale_dims),
            dbias=m.sum_to(sums, scale_dims),
            depsilon=m.sum_to(by_variance, (1,)),
        )

    def __call__(
        self, builder: Builder, operands: Sequence[TensorSpec], gradient: TensorSpec
    ) -> list[TensorSpec]:
        """The gradient rule that `result` attaches to the norm's result."""
        m = Tracer(builder)
        x, scale, bias, epsilon, inverse, *mean = map(m.of, operands)
        # Either may be a mere number that stands in for a missing one.
        dims = layout.broadcast_dims(scale.value.dims, bias.value.dims)
        found = Statistics(mean[0] if mean else None, inverse)
        dx, *others = self.gradients(m, m.of(gradient), x, m.expand(scale, dims), found)
        pairs = zip(others, (scale, bias, epsilon), strict=True)
        return [dx.value, *(builder.sum_to(term.value, like.value.dims) for term, like in pairs)]

    def result(self, m: Tracer, given: Mapping[str, Traced], found: Statistics) -> Traced:
        """The norm's result, with these gradients. `found` has the statistics of its x."""
        y = normalized(given["x"], found, given.get("scale"), given.get("bias"))
        complete = {"scale": m.of(constant(1.0)), "bias": m.of(constant(0.0)), **given}
        operands = [complete[port].value for port in ("x", "scale", "bias", "epsilon")]
        saved = [one.value for one in (found.inverse, found.mean) if one is not None]
        return m.of(m.builder.with_own_gradient(y.value, operands, self, saved))
