"""A problem as plain data, by which tuning results are found again.

It holds what can change which kernel is fastest, and no name, uid or constant. Stored results
depend on every word here, so it is spelt out and does not follow the records' own field names.
"""

import enum
from collections.abc import Sequence

from hipdnn_py.ir.attention import Attention, AttentionBackward, RandomDropout
from hipdnn_py.ir.chain import Chain, Instruction
from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_py.ir.problems import (
    Contraction,
    Convolution,
    Gathering,
    GroupedMatmul,
    Matmul,
    Overwriting,
    Pointwise,
    Problem,
    Quantize,
    Reduction,
    Rows,
    Scattering,
)
from hipdnn_py.ir.values import TensorSpec


def structure_of(problem: Problem, tensors: Sequence[TensorSpec]) -> object:
    """In lists, numbers and strings. `tensors` are those that its group reads and writes."""
    return _plain([_parts(problem), tensors])


def _parts(problem: Problem) -> list[object]:
    match problem:
        case Pointwise():
            return ["pointwise", problem.chain]
        case Reduction():
            return [
                "reduction",
                problem.combine,
                problem.accumulator_type,
                problem.terms,
                problem.epilogue,
            ]
        case Rows():
            columns = problem.column_types, problem.column_epilogue
            return ["rows", problem.totals, problem.body, problem.row_epilogue, *columns]
        case Gathering():
            return ["gather", problem.axis, problem.epilogue]
        case Scattering():
            return ["scatter-add", problem.axis, problem.is_deterministic, problem.terms]
        case Overwriting():
            return ["overwrite", problem.axis, problem.values]
        case Convolution(window=window):
            axes = [[axis.padding, axis.stride, axis.dilation] for axis in window.axes]
            how = window.direction, window.groups, window.is_flipped, axes
            return ["convolution", *how, *_product(problem)]
        case GroupedMatmul():
            return ["grouped matmul", problem.segments.cut_sums, *_product(problem)]
        case Contraction():
            return ["matmul", *_product(problem)]
        case Quantize(quantization=blocks):
            options = blocks.axis, blocks.block_size, blocks.round_scale_down
            return ["quantize", *options, problem.source]
    assert isinstance(problem, Attention)
    return _attention(problem)


def _product(problem: Contraction) -> list[object]:
    chains = problem.a, problem.b, problem.epilogue
    parts: list[object] = [problem.product_type, problem.accumulator_type, *chains]
    if isinstance(problem, Matmul | GroupedMatmul) and problem.second_b:
        parts.append(problem.second_b)
    return parts + (_parts(problem.statistics) if problem.statistics else [])


def _attention(problem: Attention) -> list[object]:
    band, sides = problem.band, (problem.query_side, problem.key_side)
    parts = [
        [band.left, band.right, band.bottom_right],
        [[side.max_length, side.max_total, side.lengths, side.starts] for side in sides],
        problem.options,
        isinstance(problem.dropout, RandomDropout),
        problem.score_mod,
        *([problem.mask_mod] if problem.mask_mod else []),
    ]
    if isinstance(problem, AttentionBackward):
        parts += [problem.score_mod_bprop, problem.deterministic]
    return [f"attention {problem.direction}", *parts]


def _plain(part: object) -> object:
    match part:
        case TensorSpec(is_pass_by_value=True):
            part = ["scalar", part.data_type]
        case TensorSpec():
            part = [part.data_type, part.dims, part.effective_strides, part.alignment]
        case Instruction():
            mode = ["turn", part.pair_gap] if part.pair_gap else part.table or part.mode
            part = [mode, part.operands, part.axis, part.compute_type, part.result_type]
        case Chain():
            reads = [[read.tensor, read.block, *read.samplings] for read in part.reads]
            writes = [[write.value, write.tensor] for write in part.writes]
            part = [part.dims, reads, part.instructions, writes, *(part.results or [None])]
        case Unshuffling():
            return "unshuffled"
        case enum.Enum():
            return part.name
    return [_plain(member) for member in part] if isinstance(part, list | tuple) else part
