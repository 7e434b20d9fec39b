"""A bias with a value for each score, loaded by TMA.

A thread's own loads would take 4 bytes each, and use half of every sector. A tile of the bias
instead shares the barriers of the tile of K or Q that it goes with.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_py.ir.attention import Attention
from hipdnn_triton.attention.hopper import layouts, tilings
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.runtime.arguments import Argument


class BiasSteps(NamedTuple):
    """How far a coordinate of the bias moves with each sequence and head: 1, or else 0."""

    batch: Scalar
    head: Scalar


def bias_arguments(problem: Attention, queries: int, keys: int) -> dict[str, Argument]:
    """For tiles of this size."""
    if not (bias := tilings.tiled_bias(problem)):
        return {"bias": None, "bias_steps": BiasSteps(0, 0)}
    strides = list(bias.effective_strides)
    steps = BiasSteps(batch=int(strides[0] != 0), head=int(strides[1] != 0))
    return {
        "bias": descriptor(bias, list(bias.dims), strides, [1, 1, queries, keys]),
        "bias_steps": steps,
    }


@gluon.jit
def start_load(
    bias: tma.tensor_descriptor,
    steps: BiasSteps,
    batch: Scalar,
    head: Scalar,
    first_query: Scalar,
    first_key: Scalar,
    slot: gl.shared_memory_descriptor,
    barrier: gl.shared_memory_descriptor,
) -> None:
    tma_load(bias, [batch * steps.batch, head * steps.head, first_query, first_key], barrier, slot)


@gluon.jit
def read(slot: gl.shared_memory_descriptor, TRANSPOSED: gl.constexpr, GROUP: gl.constexpr) -> Tile:
    """This warpgroup's rows of it."""
    own = slot.slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS, dim=1 if TRANSPOSED else 0)
    if TRANSPOSED:
        return own.permute((1, 0)).load(layouts.accumulator_layout(own.shape[0]))
    else:
        return own.load(layouts.accumulator_layout(own.shape[1]))
