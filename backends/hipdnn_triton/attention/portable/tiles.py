"""Tile sizes for the portable kernels."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import triton.language as tl

from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.ir.attention import Attention
from hipdnn_triton.attention.keys import Tiling, padded_width
from hipdnn_triton.attention.portable.operands import Operands
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

SMALLEST_TILE = 16  # What `tl.dot` takes.

# By the widest padded head dim: the rows that a block owns, the columns that it takes at each
# step, warps and pipeline stages. They keep the accumulators in registers.
Table = Mapping[int, tuple[int, int, int, int]]
FORWARD: Table = {
    64: (128, 64, 4, 3),
    128: (128, 64, 8, 3),
    256: (128, 64, 8, 2),
    512: (32, 32, 8, 2),
}
DQ: Table = {64: (128, 64, 8, 3), 128: (128, 64, 8, 3), 256: (128, 32, 8, 2), 512: (32, 32, 8, 1)}
DKDV: Table = {64: (64, 64, 4, 3), 128: (128, 32, 8, 3), 256: (32, 64, 8, 2), 512: (16, 32, 8, 1)}
DBIAS: Table = {64: (64, 64, 4, 2), 128: (64, 64, 4, 2), 256: (64, 64, 8, 1), 512: (32, 32, 8, 1)}
RESIDUALS: Table = {
    64: (64, 32, 4, 1),
    128: (64, 32, 4, 1),
    256: (64, 32, 4, 1),
    512: (32, 32, 8, 1),
}
# Float32 runs on the plain arithmetic units, which hold both operands in registers too.
_FLOAT32: Table = {
    64: (32, 32, 4, 2),
    128: (32, 32, 8, 2),
    256: (16, 16, 4, 1),
    512: (16, 16, 8, 1),
}


def operand_type(problem: Attention) -> Any:
    """What the products are computed from: the inputs' type, or float32 if they differ.

    Either 16-bit type holds FP8 exactly.
    """
    types = {spec.data_type for spec in problem.operands.values()} - {*FP8_TYPES} or {DataType.HALF}
    narrow = {DataType.HALF: tl.float16, DataType.BFLOAT16: tl.bfloat16}
    return narrow.get(types.pop(), tl.float32) if len(types) == 1 else tl.float32


def tilings(problem: Attention, table: Table) -> Iterator[Tiling]:
    qk_width, v_width = (padded_width(d, SMALLEST_TILE) for d in (problem.qk_dim, problem.v_dim))
    if operand_type(problem) == tl.float32:
        table = _FLOAT32
    rows, columns, warps, stages = table[max(qk_width, v_width, 64)]
    return shrinking(Tiling("portable", rows, columns, qk_width, v_width, warps, stages))


def shrinking(preferred: Tiling) -> Iterator[Tiling]:
    """That tiling, then ones that need less and less shared memory."""
    tier, rows, columns, qk_width, v_width, warps, stages = attrs.astuple(preferred)
    while True:
        yield Tiling(tier, rows, columns, qk_width, v_width, warps, stages)
        if stages > 2:
            stages -= 1
        elif max(rows, columns) > SMALLEST_TILE:
            rows, columns = max(rows // 2, SMALLEST_TILE), max(columns // 2, SMALLEST_TILE)
            warps = 4
        elif stages > 1:
            stages = 1
        else:
            return


def portable_launch(
    step: StepBuilder, kernel: Any, name: str, tiling: Tiling, blocks: int, /, **arguments: Any
) -> Launch:
    """Adds the arguments that every portable kernel takes."""
    widths = {"q": tiling.qk_width, "k": tiling.qk_width, "v": tiling.v_width, "do": tiling.v_width}
    views = (step.view(port, width) for port, width in widths.items())
    common = {
        "operands": Operands._make([*views, step.pages("k"), step.pages("v")]),
        "shape": step.shape(),
        "modifiers": step.modifiers,
        "TILE": compile_time(tiling),
        "OPERAND": tl.constexpr(operand_type(step.problem)),
    }
    options = {"num_warps": tiling.warps, "num_stages": tiling.stages}
    return step.launch(kernel, name, tiling, blocks, common | arguments, **options)
