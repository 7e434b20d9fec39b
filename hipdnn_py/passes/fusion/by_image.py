"""The weight gradient of a 1 x 1 convolution with channels first, as a matmul for each image.

Each image's pixels are then a dense K for both operands, so neither is copied. A sum over the batch
follows, which is what splitting K would need in any case.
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
    if not (window.direction is Direction.WGRAD and window.is_matmul and window.batch > 1):
        return False
    x, dy = operation.inputs
    if not all(one.strides[1] != 1 and has_dense_pixels(one) for one in (x, dy)):
        return False
    # Each image's product is written and read again, as the copies of its operands would be.
    product_bytes = window.channels * window.filters * operation.output.torch_type.itemsize
    return product_bytes * window.batch <= x.span_bytes + dy.span_bytes


def _add_products(builder: Builder, dot: Dot, _: Window) -> None:
    def matrices(image: TensorSpec) -> TensorSpec:
        dims = *image.dims[:2], math.prod(image.dims[2:])
        return builder.view(image, Restride(dims, (*image.strides[:2], 1)))

    (x, dy), total = map(matrices, dot.inputs), dot.output
    batch, (filters, channels, *ones) = x.dims[0], total.dims
    products = builder.temporary(total.data_type, (batch, filters, channels))
    builder.dot([dy, builder.swap_last_axes(x)], products, total.data_type, dot.allow_tf32)
    by_image, *strides = products.strides
    dims = filters, channels, batch, *ones[1:]
    terms = builder.view(products, Restride(dims, (*strides, by_image, *ones[1:])))
    builder.add(Reduce((terms,), (total,), Combine.ADD, has_gradient=True))
