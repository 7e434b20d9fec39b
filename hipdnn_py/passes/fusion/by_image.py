"""A weight gradient with channels first, as a matmul for each image.

Each image's pixels are then a dense K, so neither operand is copied. A sum over the batch follows,
which is what splitting K would need in any case.

That needs the patches of x to be a view of it. They are for a 1 x 1 filter, and for a *waveform*,
which has one channel along one axis.
"""

import math

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Restride
from hipdnn_py.ir.primitives import Combine, Dot, Reduce
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window
from hipdnn_py.passes.fusion.operands import has_dense_pixels
from hipdnn_py.passes.fusion.rewriting import with_convolutions_replaced


def with_products_by_image(function: Function) -> Function:
    return with_convolutions_replaced(function, _gains, _add_products)


def _gains(operation: Dot, window: Window) -> bool:
    if window.direction is not Direction.WGRAD:
        return False
    x, dy = operation.inputs
    if window.is_matmul:
        is_dense = all(one.strides[1] != 1 and has_dense_pixels(one) for one in (x, dy))
        has_matrices = is_dense and window.batch > 1
    else:
        has_matrices = _reads_a_waveform(window) and dy.strides[2] == 1
    # Each image's product is written and read again, as the copies of its operands would be.
    total = operation.output
    product_bytes = math.prod(total.dims) * total.torch_type.itemsize
    return has_matrices and product_bytes * window.batch <= x.span_bytes + dy.span_bytes


def _reads_a_waveform(window: Window) -> bool:
    """With a plain filter of several positions, which never lies on padding."""
    axis, *others = window.axes
    if others or window.is_flipped or not window.groups == window.channels == axis.dilation == 1:
        return False
    width = (axis.output - 1) * axis.stride + axis.filter_size
    return axis.filter_size > 1 and not axis.padding and width <= axis.image


def _add_products(builder: Builder, dot: Dot, window: Window) -> None:
    def matrices(image: TensorSpec) -> Restride:
        return Restride((*image.dims[:2], math.prod(image.dims[2:])), (*image.strides[:2], 1))

    (x, dy), total = dot.inputs, dot.output
    batch, filters, patch = window.batch, window.filters, math.prod(total.dims[1:])
    if window.is_matmul:
        patches, sum_axis = matrices(x), 2
    else:
        (axis,), (by_image, _, by_sample) = window.axes, x.strides
        steps = by_image, by_sample, by_sample * axis.stride
        patches, sum_axis = Restride((batch, patch, axis.output), steps), 1
    operands = [builder.view(dy, matrices(dy)), builder.swap_last_axes(builder.view(x, patches))]
    products = builder.temporary(total.data_type, (batch, filters, patch))
    builder.dot(operands, products, total.data_type, dot.allow_tf32)

    # The batch takes the place of an axis that has size 1 in the result.
    dims, strides = list(total.dims), [products.strides[1], *[1] * (len(total.dims) - 1)]
    dims[sum_axis], strides[sum_axis] = batch, products.strides[0]
    terms = builder.view(products, Restride(tuple(dims), tuple(strides)))
    builder.add(Reduce((terms,), (total,), Combine.ADD, has_gradient=True))
