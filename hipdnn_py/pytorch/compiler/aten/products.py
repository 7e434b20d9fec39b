"""Matmuls and convolutions."""

from collections.abc import Sequence

import torch

from hipdnn_py.dtypes import FLOAT_TYPES
from hipdnn_py.ir import layout
from hipdnn_py.ir.segments import OffsetKind, Segments
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.convolution import (
    ConvolutionDgradNode,
    ConvolutionFpropNode,
    ConvolutionWgradNode,
)
from hipdnn_py.pytorch import grouped
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.writer import Example, Value, Writer, leave_out

_FEWEST_CHANNELS_LAST = 8  # Fewer would not fill one load.


def _require_floats(w: Writer, x: Value) -> None:
    if x.data_type not in FLOAT_TYPES:
        leave_out("it multiplies integers")


@rule(aten.mm.default, aten.bmm.default)
def _matmul(w: Writer, a: Value, b: Value) -> Traced:
    """The sums, before they are rounded."""
    _require_floats(w, a)
    left, right = w.whole(a, [-2, -1]), w.whole(b, [-2, -1])
    sums = w.builder.temporary(w.builder.float_type, layout.matmul_dims(left.dims, right.dims))
    return w.of(w.builder.dot([left, right], sums, sums.data_type, w.flags.matmul_allows_tf32))


@rule(aten.addmm.default, aten.baddbmm.default)
def _matmul_and_add(
    w: Writer, addend: Value, a: Value, b: Value, beta: float = 1, alpha: float = 1
) -> Traced:
    """A factor of 0 hides even a NaN."""
    if alpha == 0:
        leave_out("its product has the factor 0")
    product = _matmul(w, a, b) * float(alpha)
    return product + w.typed(addend, addend.data_type) * float(beta) if beta else product


@rule(aten._grouped_mm.default)
def _grouped_matmul(
    w: Writer,
    a: Value,
    b: Value,
    offs: Value | None = None,
    bias: Value | None = None,
    out_dtype: torch.dtype | None = None,
) -> Traced:
    if bias is not None:
        leave_out("it has a bias")
    return _matmul(w, a, b) if offs is None else _by_segments(w, a, b, offs)


@rule(grouped.OP)
def _by_segments(
    w: Writer, a: Value, b: Value, ends: Value, dtype: torch.dtype | None = None
) -> Traced:
    """The type of the result already tells `dtype`."""
    _require_floats(w, a)
    builder = w.builder
    left, right = (w.whole(w.reshaped(one, (1, *one.shape)[-3:])) for one in (a, b))
    if is_by_columns := a.rank == 3:
        left, right = builder.swap_last_axes(right), builder.swap_last_axes(left)
    segments = Segments(OffsetKind.ENDS, cut_sums=a.rank == b.rank)
    inputs = left, right, w.whole(ends)
    sums = builder.grouped_dot(inputs, segments, builder.float_type, w.flags.matmul_allows_tf32)
    return w.reshape(w.of(builder.swap_last_axes(sums) if is_by_columns else sums), w.result.dims)


def _image(w: Writer, example: Example, like: TensorSpec) -> TensorSpec:
    """Its channels come last, whatever PyTorch's layout is, since the fast kernels need that.

    Pointwise ops, norms and poolings keep the layout that they get, so it lasts between layers.
    """
    return w.builder.temporary(
        w.builder.float_type, example.dims, fast_order(example.dims, like.strides)
    )


def fast_order(dims: Dims, otherwise: Dims) -> Dims:
    """Of the axes of a convolution's image or filters."""
    return layout.channels_last(len(dims)) if dims[1] >= _FEWEST_CHANNELS_LAST else otherwise


def _by_channel(dims: Dims) -> Dims:
    return (1, dims[1], *[1] * (len(dims) - 2))


def _options(
    w: Writer, x: Value, stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
) -> dict[str, object]:
    _require_floats(w, x)
    given = {"stride": stride, "padding": padding, "dilation": dilation}
    options = {name: each[0] if len(each) == 1 else list(each) for name, each in given.items()}
    return {**options, "allow_tf32": w.flags.convolution_allows_tf32}


@rule(aten.convolution.default)
def _convolution(
    w: Writer,
    x: Value,
    filters: Value,
    bias: Value | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Traced:
    """The dims of the result already tell the last two arguments."""
    options, image = _options(w, x, stride, padding, dilation), w.whole(x)
    y = _image(w, w.result, image)
    if transposed:
        w.lower(ConvolutionDgradNode, dy=image, w=w.whole(filters), dx=y, **options)
    else:
        w.lower(ConvolutionFpropNode, x=image, w=w.whole(filters), y=y, **options)
    if bias is None:
        return w.of(y)
    return w.of(y) + w.typed(w.reshaped(bias, _by_channel(y.dims)), bias.data_type)


@rule(aten.convolution_backward.default)
def _convolution_backward(
    w: Writer,
    gradient: Value,
    x: Value,
    filters: Value,
    bias_sizes: Sequence[int] | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    wanted: Sequence[bool],
) -> list[TensorSpec | Value | None]:
    options, dy = _options(w, x, stride, padding, dilation), w.whole(gradient)
    dx = dfilters = dbias = None
    if wanted[2]:
        sums = w.sum_to(w.floats(gradient), _by_channel(dy.dims))
        rounded = w.builder.cast(sums.value, w.result_at(2).data_type)
        dbias = w.reshaped(w.value_of(rounded), w.result_at(2).shape)
    if wanted[1]:
        dfilters = w.temporary_like(w.result_at(1))
        image, output = (dy, w.whole(x)) if transposed else (w.whole(x), dy)
        w.lower(ConvolutionWgradNode, x=image, dy=output, dw=dfilters, **options)
    if wanted[0]:  # It comes last, so that the ops that follow find it in the newest epilogue.
        dx = _image(w, w.result_at(0), w.whole(x))
        if transposed:
            w.lower(ConvolutionFpropNode, x=dy, w=w.whole(filters), y=dx, **options)
        else:
            w.lower(ConvolutionDgradNode, dy=dy, w=w.whole(filters), dx=dx, **options)
    return [dx, dfilters, dbias]
