"""Integer division by a number that the host knows, as CUTLASS's `FastDivmod` does it.

A real division takes about a hundred cycles, and the tensor cores would wait for it.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.runtime.arguments import Integer


class Divisor(NamedTuple):
    """For any n from 0 to 2^31 - 1, `n // size` is `(n * multiplier) >> shift`."""

    size: Scalar
    multiplier: Scalar
    shift: Scalar


def make_divisor(size: int) -> Divisor:
    shift = 31 + (size - 1).bit_length()
    return Divisor(size=size, multiplier=Integer(cdiv(1 << shift, size), bits=64), shift=shift)


@triton.jit
def fast_divmod(number: tl.tensor, divisor: Divisor) -> tl.tuple:
    """The quotient and the remainder, of a scalar or of each number in a tile."""
    # Both factors fit 32 bits with no sign, and so their product takes one instruction.
    multiplier = tl.cast(divisor.multiplier, tl.uint32).to(tl.uint64)
    product = tl.cast(number, tl.uint32).to(tl.uint64) * multiplier
    quotient = (product >> tl.cast(divisor.shift, tl.uint64)).to(tl.int32)
    return quotient, number - quotient * divisor.size
