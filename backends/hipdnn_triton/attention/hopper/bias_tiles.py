"""A bias with a value for each score, loaded by TMA.

A thread's own loads would take 4 bytes each, and use half of every sector. A tile of the bias
instead shares the barriers of the tile of K or Q that it goes with.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_py.ir.attention import Attention
from hipdnn_triton.attention.hopper import layouts, tilings, walks, wgmma
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.walks import Walk
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.planning import bias_is_mask
from hipdnn_triton.common.field_types import Constant, Scalar, Tile
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.common.hopper.registers import as_pairs
from hipdnn_triton.runtime.arguments import Argument


class BiasAddressing(NamedTuple):
    """How far a coordinate of the bias moves with each sequence and head: 1, or else 0."""

    batch_step: Scalar
    head_step: Scalar
    is_mask: Constant  # Then the tiles of full blocks are not loaded.


def bias_arguments(problem: Attention, queries: int, keys: int) -> dict[str, Argument]:
    """For tiles of this size."""
    if not (bias := tilings.tiled_bias(problem)):
        return {"bias": None, "bias_addressing": BiasAddressing(0, 0, gl.constexpr(False))}
    strides = list(bias.effective_strides)
    steps = int(strides[0] != 0), int(strides[1] != 0)
    return {
        "bias": descriptor(bias, list(bias.dims), strides, [1, 1, queries, keys]),
        "bias_addressing": BiasAddressing(*steps, gl.constexpr(bias_is_mask(problem))),
    }


@gluon.jit
def start_load(
    bias: tma.tensor_descriptor,
    addressing: BiasAddressing,
    batch: Scalar,
    head: Scalar,
    first_query: Scalar,
    first_key: Scalar,
    slot: gl.shared_memory_descriptor,
    barrier: gl.shared_memory_descriptor,
) -> None:
    corner = [batch * addressing.batch_step, head * addressing.head_step, first_query, first_key]
    tma_load(bias, corner, barrier, slot)


@gluon.jit
def is_loaded(addressing: BiasAddressing, walk: Walk) -> Scalar:
    return ~walks.is_full(walk) if addressing.is_mask else gl.cast(1, gl.int1)


@gluon.jit
def read(
    slot: gl.shared_memory_descriptor,
    modifiers: Modifiers,
    is_full: Scalar,
    TRANSPOSED: gl.constexpr,
    GROUP: gl.constexpr,
) -> Tile:
    """This warpgroup's rows of it."""
    own = slot.slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS, dim=1 if TRANSPOSED else 0)
    if TRANSPOSED:
        own = own.permute((1, 0))
    LAYOUT: gl.constexpr = layouts.accumulator_layout(own.shape[1])
    if modifiers.bias_is_mask:
        # Under Triton 3.9, each 16-bit value that leaves a branch takes a whole register.
        words = _in_words(layouts.zeros(own.shape[1]).to(own.dtype))
        if not is_full:
            words = _in_words(own.load(LAYOUT))
        twice = gl.join(words, words).reshape(own.shape)
        return as_pairs(gl.convert_layout(twice, LAYOUT, assert_trivial=True), own.dtype)
    else:
        return own.load(LAYOUT)


@gluon.jit
def _in_words(values: Tile) -> Tile:
    """Puts each two 16-bit neighbours in one 32-bit word."""
    even, odd = wgmma.split_pairs(values)
    JOIN: gl.constexpr = "mov.b32 $0, {$1, $2};"
    return gl.inline_asm_elementwise(JOIN, "=r,h,h", [even, odd], gl.int32, is_pure=True, pack=1)


@gluon.jit
def widened(bias: Tile) -> Tile:
    """In float32. For a pair in bfloat16, the compiler's own way takes an instruction more."""
    if bias.dtype.is_bf16():
        BOTH: gl.constexpr = "shl.b32 $0, $2, 16; and.b32 $1, $2, 0xFFFF0000;"
        return gl.inline_asm_elementwise(BOTH, "=&r,=r,r", [bias], gl.float32, is_pure=True, pack=2)
    else:
        return bias.to(gl.float32)
