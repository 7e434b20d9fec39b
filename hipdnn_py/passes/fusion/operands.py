"""When an operand of a matmul or convolution is better stored first, in a pass of its own."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hipdnn_py.ir import layout
from hipdnn_py.ir.primitives import Dot, Map
from hipdnn_py.ir.problems import ProductType, operand_names
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window

ROW_UNIT = 8  # The 16-bit elements in the widest load.
# A prologue runs again for every tile that the operand meets. Past this many products for each
# element, a pass of its own costs less, unless the whole is as short as a few launches.
_MOST_REUSE, _FEW_PRODUCTS = 512, 2**30
_FEW_GATHERED = 2**28  # Products that take as long from gathered operands as a few launches do.
_LEAST_REUSE_OF_COPY = 32  # With fewer products for each element, a slow gather is still quicker.
FEWEST_CHANNELS = 16  # With fewer in a group, a convolution gathers them in any layout.
# With fewer, the copies that rewrite a convolution cost more in launches than they gain.
MANY_PRODUCTS = 2**27


class Staging(NamedTuple):
    remark: str
    order: Sequence[int]  # Strides whose ranking a 16-bit copy takes. Empty for no such copy.


def staging(
    dot: Dot, number: int, producers: Sequence[Sequence[Map]], kind: ProductType
) -> Staging | None:
    """`producers` has each operand's pending maps. None if this one is best read as it is."""
    side = min(number, 1)  # A second B is like the first.
    operand, other = dot.inputs[number], dot.inputs[1 - side]
    window, maps, products = dot.window, producers[number], _products(dot)
    reuse = products // math.prod(operand.dims)
    is_16_bit, name = kind.is_16_bit, operand_names(window)[side]
    order = _fast_order(dot, operand)
    # Every tile reads them again, so with two a prologue saves no traffic.
    if len(large_reads(maps, operand)) > 1 and products > _FEW_PRODUCTS:
        return Staging(
            f"{name} is computed first, since it reads several tensors", order if is_16_bit else ()
        )
    if window and _wants_channels_last(window, operand, name, kind, bool(maps)):
        return Staging(f"{name} is copied first, to put its channels last", order)
    if reuse <= _MOST_REUSE:
        return None
    if is_16_bit and window and name == "w" and _wants_filters_last(window, operand):
        remark = "w is copied first, to put its filters last"
        return Staging(remark, (0, *range(len(operand.dims), 1, -1)))
    if products <= _FEW_PRODUCTS:
        return None
    if not window and is_16_bit and _dequantizes_along(maps, -1 - side):
        is_larger = (math.prod(operand.dims), side) > (math.prod(other.dims), 1 - side)
        if is_larger or not producers[1 - side]:
            return None
    if maps:
        uses = f"{reuse:,} {'products' if window else ('columns', 'rows')[side]}"
        remark = f"{name} is computed first: fused, each element would be computed for {uses}"
        return Staging(remark, order if is_16_bit else ())
    if not is_16_bit or (window and min(window.channels, window.filters) < FEWEST_CHANNELS):
        return None
    if _has_odd_strides(operand) and not (window and operand.strides[1] != 1):
        return Staging(f"{name} is copied first, since its rows are not aligned to 16 bytes", order)
    return None


def _products(dot: Dot) -> int:
    a, b = dot.operands[:2]
    if dot.segments:
        return math.prod(a.dims) * b.dims[-1]
    return dot.window.products if dot.window else math.prod(dot.output.dims) * a.dims[-1]


def _fast_order(dot: Dot, operand: TensorSpec) -> Sequence[int]:
    return layout.channels_last(len(operand.dims)) if dot.window else operand.strides


def large_reads(maps: Collection[Map], result: TensorSpec) -> list[TensorSpec]:
    """What the maps read from memory for each element of their result."""
    own = {one.output.uid for one in maps}
    reads = {
        (value.uid, one.samplings): value
        for one in maps
        if one.output.dims == result.dims
        for value in one.inputs
        if one.samplings or (value.dims == result.dims and value.uid not in own)
    }
    return [value for value in reads.values() if not value.is_pass_by_value]


def _wants_channels_last(
    window: Window, operand: TensorSpec, name: str, kind: ProductType, has_maps: bool
) -> bool:
    if operand.strides[1] == 1 or kind in (ProductType.INT8, ProductType.FP64):
        return False
    channels = operand.dims[1] // (1 if name == "w" else window.groups)
    fewest_products = max(_FEW_GATHERED, _LEAST_REUSE_OF_COPY * math.prod(operand.dims))
    # A tile that a few channels or filters leave mostly empty takes as long as a full one.
    products = window.products * layout.cdiv(FEWEST_CHANNELS, min(window.channels, window.filters))
    if channels < FEWEST_CHANNELS or products <= fewest_products:
        return False
    # A matmul reads such an image as it is, with each of the batch as one transposed matrix.
    is_one_matmul = window.is_matmul and (
        window.direction is not Direction.WGRAD or window.batch == 1
    )
    return has_maps or not (is_one_matmul and has_dense_pixels(operand))


def has_dense_pixels(image: TensorSpec) -> bool:
    """Whether each channel is one aligned row."""
    is_dense = list(image.strides[2:]) == layout.row_major(image.dims[2:])
    return is_dense and not any(stride % ROW_UNIT for stride in image.strides[:2])


def _wants_filters_last(window: Window, w: TensorSpec) -> bool:
    """Few channels make no wide loads, and products off the tensor cores take far longer."""
    # With groups, a copy makes the loads no wider, so half of the widest load is enough.
    unit = ROW_UNIT if window.groups == 1 else ROW_UNIT // 2
    has_odd_channels = window.channels < FEWEST_CHANNELS and window.channels % unit > 0
    is_long = window.products > _FEW_PRODUCTS * window.channels // FEWEST_CHANNELS
    return has_odd_channels and is_long and w.strides[0] != 1


def _has_odd_strides(tensor: TensorSpec) -> bool:
    return any(stride % ROW_UNIT for stride in tensor.effective_strides if stride > 1)


def _dequantizes_along(maps: Sequence[Map], axis: int) -> bool:
    """One such operand, dense along K, can be decoded as fast as it is multiplied."""
    others = [one for one in maps if not one.unshuffles]
    return len(others) == 1 and bool(others[0].block) and others[0].inputs[0].strides[axis] == 1
