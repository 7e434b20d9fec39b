"""What differs between Triton's compiler and its interpreter."""

from typing import Any

import attrs
import triton
import triton.language as tl

# Triton reads this when it decorates a kernel, so it holds for the whole process.
INTERPRETED: bool = triton.knobs.runtime.interpret
_EMULATE_BFLOAT16 = tl.constexpr(INTERPRETED)


def compile_time(record: Any) -> Any:
    """A frozen attrs record as a `constexpr` argument whose fields kernels can read."""
    if not INTERPRETED:  # The compiler takes no bare numbers, and the interpreter only those.
        fields = attrs.asdict(record, recurse=False)
        record = attrs.evolve(record, **{name: tl.constexpr(v) for name, v in fields.items()})
    return tl.constexpr(record)


@triton.jit
def dot(a: tl.tensor, b: tl.tensor, accumulator: tl.tensor) -> tl.tensor:
    """`accumulator + a @ b`, with float32 operands kept at full precision."""
    return tl.dot(multiplicand(a), multiplicand(b), accumulator, input_precision="ieee")


@triton.jit
def multiplicand(values: tl.tensor) -> tl.tensor:
    """`values` in a type that `tl.dot` multiplies rightly."""
    if _EMULATE_BFLOAT16 and values.dtype.is_bf16():  # It would multiply the bit patterns.
        values = values.to(tl.float32)
    return values


@triton.jit
def rounded(values: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """`values` as the nearest `DTYPE`."""
    if _EMULATE_BFLOAT16 and DTYPE.is_bf16():  # The interpreter would truncate.
        bits = values.to(tl.float32).to(tl.uint32, bitcast=True)
        bits = tl.where(values != values, 0x7FC00000, bits + 0x7FFF + (bits >> 16 & 1))
        values = (bits >> 16).to(tl.uint16).to(DTYPE, bitcast=True)
    return values.to(DTYPE)
