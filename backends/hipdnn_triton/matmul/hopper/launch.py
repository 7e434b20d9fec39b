"""The Hopper kernel's arguments."""

import math
from collections.abc import Callable

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, PACKED_TYPES, DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Matmul
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook, triton_type
from hipdnn_triton.common.axes import size_argument
from hipdnn_triton.common.hopper.descriptors import SWIZZLE_BYTES, descriptor
from hipdnn_triton.matmul import planning
from hipdnn_triton.matmul.contraction import Call
from hipdnn_triton.matmul.hopper import operands
from hipdnn_triton.matmul.hopper.kernel import matmul_hopper, place_in_matrix
from hipdnn_triton.matmul.hopper.narrow import Scales
from hipdnn_triton.matmul.hopper.operands import dense_axis
from hipdnn_triton.matmul.jobs import Shape
from hipdnn_triton.matmul.keys import Algorithm
from hipdnn_triton.runtime.arguments import Descriptor
from hipdnn_triton.runtime.compat import compile_time

_FEW_COLUMNS = 32  # A second set of sums fits the registers.
_SCALES_AT_ONCE, _MOST_SCALE_STEPS = 16, 4  # In a row.
# The three warpgroups start with equal shares of the registers, and then trade.
OPTIONS = {"num_warps": 4, "maxnreg": 168}


@attrs.frozen
class Tile:
    rows: int
    columns: int
    depth: int
    stages: int
    sharers: int  # The warpgroups that work on one tile.
    chunk: int  # The columns that the epilogue takes at a time.
    a_is_transposed: bool
    b_is_transposed: bool
    c_is_transposed: bool
    a_format: str = ""  # Of an A that is decoded in registers: "FP4_E2M1", "INT4" or "BYTES".
    scales_per_step: int = 0
    scale_steps: int = 0  # Loaded at once, since they queue behind all that TMA has asked for.
    lifts_factors: bool = False
    promotes: bool = False


def matrix_descriptor(tensor: TensorSpec, rows: int, columns: int) -> Descriptor:
    """A batch axis that repeats one matrix has stride 0."""
    dims, strides = list(tensor.dims), list(tensor.effective_strides)
    box = [*[1] * (len(dims) - 2), rows, columns]
    if dense_axis(tensor) == -2:
        for sizes in (dims, strides, box):
            sizes[-2:] = sizes[-1], sizes[-2]
    if tensor.data_type in PACKED_TYPES:
        dims[-1], box[-1], strides = (dims[-1] + 1) // 2, box[-1] // 2, [s // 2 for s in strides]
    return descriptor(tensor, dims, [*strides[:-1], 1], box)


def tma_result(
    epilogue: Chain, inner_axis: Callable[[TensorSpec], int | None]
) -> tuple[Chain, TensorSpec | None]:
    """If TMA can store one of the results, the epilogue returns that one instead."""
    for write in epilogue.writes:
        tensor, axis = write.tensor, inner_axis(write.tensor)
        item_bytes = tensor.torch_type.itemsize
        if axis and item_bytes in (2, 4) and tensor.dims[axis] * item_bytes % FULL_ALIGNMENT == 0:
            others = tuple(other for other in epilogue.writes if other is not write)
            return attrs.evolve(epilogue, writes=others, results=(write.value,)), tensor
    return epilogue, None


def chunk_of(columns: int, c: TensorSpec | None) -> int:
    return min(columns, SWIZZLE_BYTES // (c.torch_type.itemsize if c else 2))


def _scale_steps(scales_per_step: int) -> int:
    return min(max(_SCALES_AT_ONCE // max(scales_per_step, 1), 1), _MOST_SCALE_STEPS)


def launch(problem: Matmul, algorithm: Algorithm, shape: Shape, target: Target) -> Call:
    rows, columns, depth = planning.oriented_tile(algorithm)
    sharers = math.prod(algorithm.warps) // 4
    a, b = operands.operand_of(problem.a, problem.operand_type), problem.b.bare_tensor
    assert a is not None and b is not None
    epilogue, c = tma_result(problem.epilogue, dense_axis)
    chunk = chunk_of(columns, c)
    scales = Scales(Hook(), None)
    lifts_factors = (
        a.scales is not None
        and (a.tensor.data_type, b.data_type) == (DataType.FP4_E2M1, DataType.BFLOAT16)
        and columns <= _FEW_COLUMNS
    )
    if a.scales:
        chain = operands.scales_chain(a.scales, problem.a.dims, depth // a.scales_per_step(depth))
        scales = Scales(write_hook(chain, DataType.FLOAT, padded=True), size_argument([chain], -1))
    a_format = a.tensor.data_type.name if a.tensor.data_type in PACKED_TYPES else "BYTES"
    tile = Tile(
        *(rows, columns, depth, algorithm.stages, sharers, chunk),
        a_is_transposed=dense_axis(a.tensor) == -2,
        b_is_transposed=dense_axis(b) == -2,
        c_is_transposed=c is not None and dense_axis(c) == -2,
        a_format=a_format if operands.is_decoded(problem) else "",
        scales_per_step=a.scales_per_step(depth),
        scale_steps=_scale_steps(a.scales_per_step(depth)),
        lifts_factors=lifts_factors,
        promotes=b.data_type in FP8_TYPES,
    )
    arguments = {
        "a": matrix_descriptor(a.tensor, rows // sharers, depth),
        "b": matrix_descriptor(b, depth, columns),
        "c": c and matrix_descriptor(c, rows // sharers, chunk),
        "scales": scales,
        "epilogue": write_hook(epilogue, c.data_type if c else None),
        "place": Hook(tl.constexpr(place_in_matrix), (shape.rows, shape.columns)),
        "shape": shape,
        "TILE": compile_time(tile),
        "SUM": tl.constexpr(triton_type(problem.accumulator_type)),
    }
    blocks = min(shape.jobs, target.sm_count)
    return matmul_hopper, blocks, arguments, OPTIONS
