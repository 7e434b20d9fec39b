"""The launches that give a GEMM's statistics.

The Hopper kernel takes them from its own tiles, and one small launch merges its parts. Where it
cannot, and after every other kernel, they are a row region that reads the result again.
"""

from typing import NamedTuple

import attrs

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.problems import Rows
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.rows.long_rows import Partials
from hipdnn_triton.rows.planner import RowsPlanner
from hipdnn_triton.rows.region import Region
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.launch import Launch

_PARTS_PER_BLOCK = 2  # One for each consumer.
_LEAST_USE_OF_SMS = 0.9  # The idle SMs then cost less than reading the result again.


class Statistics(NamedTuple):
    """The kernel argument. `gemm/hopper/statistics.py` has the kernel's side."""

    region: Region
    partials: Partials
    no_axes: tuple[tuple[int, int], ...]  # The body needs none, but it takes them.


@attrs.frozen
class InKernel:
    argument: Statistics
    blocks: int
    merge: Launch


def in_kernel(
    rows: Rows, staged: TensorSpec, tiles_across: int, blocks: int, target: Target, scratch: Scratch
) -> InKernel | None:
    """`staged` is the result that goes through shared memory, and `blocks` is the usual grid."""
    is_float32 = all(total.data_type is DataType.FLOAT for total in rows.totals)
    # With a whole number of blocks for each column of tiles, a block keeps to one of them.
    fewer_blocks = blocks // tiles_across * tiles_across
    if rows.body.inputs[0].uid != staged.uid or not is_float32:
        return None
    if fewer_blocks < _LEAST_USE_OF_SMS * blocks:
        return None
    planner = RowsPlanner(rows, target)
    partials = planner.partials(blocks // tiles_across * _PARTS_PER_BLOCK, scratch)
    argument = Statistics(planner.region, partials, ((0, 0),) * len(planner.chain.dims))
    return InKernel(argument, fewer_blocks, planner.merging(partials, 0))


def read_again(planner: RowsPlanner, scratch: Scratch) -> list[Launch]:
    return planner.launches(planner.tilings()[0], scratch)
