"""What differs between Triton's compiler and its interpreter."""

import attrs
import triton
import triton.language as tl

from hipdnn_py.ir import sizes
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.runtime.triton_internals import compiles_for

# Triton reads this when it decorates a kernel, so it holds for the whole process.
INTERPRETED: bool = triton.knobs.runtime.interpret
IS_COMPILED = tl.constexpr(not INTERPRETED)  # For kernels, which read only constants.
_NAN_BITS = tl.constexpr(0x7FC00000)


def compile_time(record: attrs.AttrsInstance) -> tl.constexpr:
    """A frozen attrs record as a `constexpr` argument whose fields kernels can read."""
    record = sizes.fixed(record) if sizes.is_tracing() else record
    if not INTERPRETED:  # The compiler takes no bare numbers, and the interpreter only those.
        fields = attrs.asdict(record, recurse=False)
        constants = {name: tl.constexpr(value) for name, value in fields.items()}
        record = type(record)(**constants)
    return tl.constexpr(record)


@triton.jit
def multiplicand(values: Tile) -> Tile:
    """`values` in a type that `tl.dot` multiplies rightly."""
    if not IS_COMPILED and values.dtype.is_bf16():
        values = values.to(tl.float32)  # The interpreter would multiply the bit patterns.
    return values


@triton.jit
def rounded(values: Tile, DTYPE: tl.constexpr) -> Tile:
    """`values` as the nearest `DTYPE`."""
    if not IS_COMPILED and DTYPE.is_bf16():  # The interpreter would truncate.
        bits = values.to(tl.float32).to(tl.uint32, bitcast=True)
        # Just under half of the last kept place, and the last kept bit: ties go to even.
        nearest = bits + 0x7FFF + ((bits >> 16) & 1)
        bits = tl.where(values != values, _NAN_BITS, nearest)
        values = (bits >> 16).to(tl.uint16).to(DTYPE, bitcast=True)
    return values.to(DTYPE)


@triton.jit
def through_bfloat16(values: Tile) -> Tile:
    """`values` as the nearest bfloat16, in float32.

    On NVIDIA GPUs, the compiler would use a conversion of which an SM does only 16 in a cycle.
    The one for pairs is much quicker, and with a 0 in its lower half, its result is that float32.
    """
    if IS_COMPILED and values.dtype.is_fp32() and compiles_for("sm"):
        AS_PAIR: tl.constexpr = "cvt.rn.bf16x2.f32 $0, $1, 0f00000000;"
        return tl.inline_asm_elementwise(AS_PAIR, "=r,f", [values], tl.float32, True, pack=1)
    else:
        return rounded(values, tl.bfloat16).to(tl.float32)
