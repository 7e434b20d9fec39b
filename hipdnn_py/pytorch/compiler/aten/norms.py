"""Norms, in both directions. They differ only in the dims of their statistics and their scale."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ops.norms import formulas
from hipdnn_py.ops.norms.formulas import Statistics
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.writer import Value, Writer, leave_out

Results = list[Value | None]


class _Norm(NamedTuple):
    w: Writer
    dims: Dims  # Of the input, in the arithmetic.
    statistic_dims: Dims
    scale_dims: Dims

    def _as(self, value: Value, dims: Dims) -> Traced:
        return self.w.floats(self.w.reshaped(value, dims))

    def input(self, x: Value) -> Traced:
        return self._as(x, self.dims)

    def statistic(self, value: Value) -> Traced:
        return self._as(value, self.statistic_dims)

    def parameter(self, value: Value | None) -> Traced | None:
        return self._as(value, self.scale_dims) if value else None

    def results(self, *found: Traced | None) -> Results:
        """Each is rounded before it is reshaped, so that the norm's kernel does that."""
        w, results = self.w, list[Value | None]()
        for example, one in zip(w.results, found, strict=True):
            if example is None or one is None or 0 in example.shape:
                results.append(None)
            else:
                rounded = w.builder.cast(one.value, example.data_type)
                results.append(w.reshaped(w.value_of(rounded), example.shape))
        return results

    def forward(
        self,
        x: Value,
        scale: Value | None,
        bias: Value | None,
        epsilon: float,
        centres: bool = True,
    ) -> tuple[Traced, Statistics]:
        terms, small = self.input(x), self.w.of(constant(float(epsilon)))
        found = formulas.statistics(self.w, terms, self.statistic_dims, small, centres=centres)
        return formulas.normalized(terms, found, self.parameter(scale), self.parameter(bias)), found

    def backward(
        self, dy: Value, x: Value, mean: Value | None, inverse: Value, scale: Value | None
    ) -> formulas.Gradients:
        w = self.w
        found = Statistics(self.statistic(mean) if mean else None, self.statistic(inverse))
        factor = self.parameter(scale)
        if factor is None:
            factor = w.expand(w.of(constant(1.0)), self.scale_dims)
        return formulas.Backward().gradients(w, self.input(dy), self.input(x), factor, found)


def _by_row(w: Writer, x: Value, row: Sequence[int]) -> _Norm:
    outer = x.rank - len(row)
    return _Norm(w, x.dims, x.dims[:outer] + (1,) * len(row), (1,) * outer + x.dims[outer:])


def _by_channel(w: Writer, x: Value) -> _Norm:
    channels = (1, x.shape[1], *[1] * (x.rank - 2))
    return _Norm(w, x.dims, channels, channels)


def _by_group(w: Writer, x: Value, groups: int) -> _Norm:
    batch, channels, *image = x.shape
    members, ones = channels // groups, [1] * len(image)
    dims = (batch, groups, members, *image)
    return _Norm(w, dims, (batch, groups, 1, *ones), (1, groups, members, *ones))


@rule(aten.native_layer_norm_backward.default)
def _layer_norm_backward(
    w: Writer,
    dy: Value,
    x: Value,
    row: Sequence[int],
    mean: Value,
    inverse: Value,
    scale: Value | None,
    *_: object,
) -> Results:
    norm = _by_row(w, x, row)
    return norm.results(*norm.backward(dy, x, mean, inverse, scale)[:3])


@rule(aten._fused_rms_norm.default)
def _rms_norm(
    w: Writer, x: Value, row: Sequence[int], scale: Value | None, epsilon: float | None
) -> Results:
    norm = _by_row(w, x, row)
    if epsilon is None:
        epsilon = torch.finfo(TORCH_TYPES[w.builder.float_type]).eps
    y, found = norm.forward(x, scale, None, epsilon, centres=False)
    return norm.results(y, found.inverse)


@rule(aten._fused_rms_norm_backward.default)
def _rms_norm_backward(
    w: Writer,
    dy: Value,
    x: Value,
    row: Sequence[int],
    inverse: Value,
    scale: Value | None,
    _: object,
) -> Results:
    norm = _by_row(w, x, row)
    return norm.results(*norm.backward(dy, x, None, inverse, scale)[:2])


@rule(aten.native_group_norm.default)
def _group_norm(
    w: Writer,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> Results:
    norm = _by_group(w, x, groups)
    y, found = norm.forward(x, scale, bias, epsilon)
    return norm.results(y, *found)


@rule(aten.native_group_norm_backward.default)
def _group_norm_backward(
    w: Writer,
    dy: Value,
    x: Value,
    mean: Value,
    inverse: Value,
    scale: Value | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    wanted: Sequence[bool],
) -> Results:
    norm = _by_group(w, x, groups)
    return norm.results(*norm.backward(dy, x, mean, inverse, scale)[:3])


def _running_statistics(norm: _Norm, mean: Value, variance: Value, epsilon: float) -> Statistics:
    return Statistics(norm.statistic(mean), norm.w.rsqrt(norm.statistic(variance) + float(epsilon)))


@rule(aten._native_batch_norm_legit_no_training.default, takes_empty_tensors=True)
def _batch_norm_inference(
    w: Writer,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> Results:
    """On the CPU, the statistics that it returns are empty."""
    if 0 in x.shape:
        leave_out("it has an empty tensor")
    norm = _by_channel(w, x)
    found = _running_statistics(norm, mean, variance, epsilon)
    y = formulas.normalized(norm.input(x), found, norm.parameter(scale), norm.parameter(bias))
    return norm.results(y, *found)


@rule(aten._native_batch_norm_legit.no_stats)
def _batch_norm_without_running_statistics(
    w: Writer,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> Results:
    norm = _by_channel(w, x)
    y, found = norm.forward(x, scale, bias, epsilon)
    return norm.results(y, *found)


@rule(aten.native_batch_norm_backward.default, takes_empty_tensors=True)
def _batch_norm_backward(
    w: Writer,
    dy: Value,
    x: Value,
    scale: Value | None,
    running_mean: Value,
    running_variance: Value,
    mean: Value,
    inverse: Value,
    training: bool,
    epsilon: float,
    wanted: Sequence[bool],
) -> Results:
    if 0 in x.shape:
        leave_out("it has an empty tensor")
    norm = _by_channel(w, x)
    if training:
        return norm.results(*norm.backward(dy, x, mean, inverse, scale)[:3])
    found, gradient = (
        _running_statistics(norm, running_mean, running_variance, epsilon),
        norm.input(dy),
    )
    dx = formulas.normalized(gradient, found._replace(mean=None), norm.parameter(scale), None)
    products = gradient * formulas.normalized(norm.input(x), found, None, None)
    return norm.results(dx, *(w.sum_to(terms, norm.scale_dims) for terms in (products, gradient)))
