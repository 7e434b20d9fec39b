"""FP8's scale factors, and the largest magnitudes (amax) from which users choose the next ones."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Address, Scalar, Tile
from hipdnn_triton.common.formats import magnitude_bits
from hipdnn_triton.common.views import read


class OutputScaling(NamedTuple):
    """A `ResultScaling`, as a kernel takes it."""

    before_amax: tuple[Scalar, ...] = ()
    amax: Address = None
    after_amax: tuple[Scalar, ...] = ()


@triton.jit
def multiply_all(factors: tl.tuple) -> Scalar:
    product = tl.cast(1.0, tl.float32)
    for index in tl.static_range(tl.constexpr(factors.__len__())):
        product *= read(factors[index]).to(tl.float32)
    return product


@triton.jit
def update_amax(amax: Address, row_bits: Tile, exists: Tile) -> None:
    """Magnitudes have the same order as their bits, so an integer maximum serves."""
    tl.atomic_max(amax, tl.max(tl.where(exists, row_bits, 0), 0), sem="relaxed")


@triton.jit
def scaled_output(output: Tile, scaling: OutputScaling, exists: Tile) -> Tile:
    """Takes the amax of an `output` that has the factors before it, and applies the others."""
    if scaling.amax is not None:
        update_amax(scaling.amax, tl.max(magnitude_bits(output), 1), exists)
    return output * multiply_all(scaling.after_amax)


@triton.jit
def scaled_gradient(gradient: Tile, scaling: OutputScaling, exists: Tile) -> Tile:
    return scaled_output(gradient * multiply_all(scaling.before_amax), scaling, exists)


@triton.jit
def sdpa_reset_amax(amaxes: tl.tuple) -> None:
    for index in tl.static_range(len(amaxes)):
        tl.store(amaxes[index], 0)
