"""FP8's factors, and the largest magnitudes that choose the next ones."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common.formats import magnitude_bits
from hipdnn_triton.common.views import read


class OutputScaling(NamedTuple):
    before_amax: Any = ()
    amax: Any = None
    after_amax: Any = ()


@triton.jit
def product_of(factors: tl.tuple) -> tl.tensor:
    product = tl.cast(1.0, tl.float32)
    for index in tl.static_range(tl.constexpr(factors.__len__())):
        product *= read(factors[index]).to(tl.float32)
    return product


@triton.jit
def raise_amax(amax: tl.tensor, row_bits: tl.tensor, exists: tl.tensor) -> None:
    """`amax` points to the bits of a float32."""
    tl.atomic_max(amax, tl.max(tl.where(exists, row_bits, 0), 0), sem="relaxed")


@triton.jit
def scaled_output(output: tl.tensor, scaling: OutputScaling, exists: tl.tensor) -> tl.tensor:
    """`output` already has the factors before its amax."""
    if scaling.amax is not None:
        raise_amax(scaling.amax, tl.max(magnitude_bits(output), 1), exists)
    return output * product_of(scaling.after_amax)


@triton.jit
def sdpa_reset_amax(amaxes: tl.tuple) -> None:
    for index in tl.static_range(len(amaxes)):
        tl.store(amaxes[index], 0)
