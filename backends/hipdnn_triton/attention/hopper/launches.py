"""Tile choices and launches for the Hopper kernels."""

import attrs
import torch
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.nodes.sdpa.problem import Attention, AttentionBackward, AttentionForward
from hipdnn_py.tensor import TensorSpec
from hipdnn_triton.arguments import Pointer
from hipdnn_triton.attention.backward_steps import add_preparation, scratch_rows
from hipdnn_triton.attention.head_groups import HeadGroups
from hipdnn_triton.attention.hopper import backward, dq_sums, forward
from hipdnn_triton.attention.hopper.backward import Results, Roles
from hipdnn_triton.attention.hopper.sources import descriptor, source_of, tile_descriptor
from hipdnn_triton.attention.keys import RowTiling, Tiling, padded_width
from hipdnn_triton.attention.row_terms import RowTerms
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.compat import compile_time
from hipdnn_triton.launch import TritonStep
from hipdnn_triton.views import View

_ROWS = 128
_TILE_BUDGET = 224 * 2**10 // 2  # The 16-bit elements that fit shared memory beside the barriers.
# The three warpgroups start with equal shares of the registers, and then trade.
_OPTIONS = {"num_warps": 4, "maxnreg": 168}


@attrs.frozen
class HopperTiling(Tiling):
    """`stages` is for the walked Q or K, `v_stages` for dO or V, `job_stages` for the own rows."""

    v_stages: int
    job_stages: int
    qk_depth: int  # How much of the width a product over the head dim covers.
    v_depth: int

    @property
    def identifier(self) -> str:
        return f"{super().identifier}v{self.v_stages}j{self.job_stages}"


def _widths(problem: Attention) -> tuple[int, int]:
    return padded_width(problem.qk_dim, at_least=64), padded_width(problem.v_dim, at_least=64)


def _tiling(
    problem: Attention, widths: tuple[int, int], columns: int, own_width: int, other: int = 0
) -> HopperTiling:
    """Double-buffers all that fits beside `other` elements. The own rows are `own_width` wide."""
    qk_width, v_width = widths
    v_stages, job_stages = next(
        (v_stages, job_stages)
        for v_stages, job_stages in ((2, 2), (2, 1), (1, 1))
        if job_stages * _ROWS * own_width + columns * (2 * qk_width + v_stages * v_width) + other
        <= _TILE_BUDGET
    )
    qk_depth, v_depth = (
        width * 3 // 4 if 64 < dim <= width * 3 // 4 else width
        for dim, width in ((problem.qk_dim, qk_width), (problem.v_dim, v_width))
    )
    return HopperTiling(
        "hopper", _ROWS, columns, *widths, 8, 2, v_stages, job_stages, qk_depth, v_depth
    )


def _varies_by_score(option: object) -> bool:
    if isinstance(option, TensorSpec):
        return min(option.with_rank(4).dims[2:]) > 1
    return option is not None


def forward_step(problem: AttentionForward, target: Target) -> TritonStep:
    step = StepBuilder(problem, target)
    qk_width, v_width = widths = _widths(problem)
    # Each of these holds about a register for every score.
    score_tensors = problem.score_mod.inputs if problem.score_mod else ()
    per_score = [problem.bias, problem.dropout, *problem.masks, *score_tensors]
    has_room = max(widths) <= 128 and sum(map(_varies_by_score, per_score)) <= 1
    tiling = _tiling(problem, widths, 128 if has_room else 64, qk_width)
    jobs, counter = step.jobs(_ROWS), None
    if jobs.at_most > target.processors:
        counter = Pointer(step.scratch.reserve((1,), torch.int32))
        step.add_pass(forward.sdpa_forward_reset, "fwd_reset", RowTiling(1, 1), 1, counter=counter)
    arguments = {
        "q": tile_descriptor(step, "q", _ROWS // 2, qk_width),
        "k": tile_descriptor(step, "k", tiling.columns, qk_width),
        "v": tile_descriptor(step, "v", tiling.columns, v_width),
        "qkv_sources": tuple(source_of(step, port) for port in "qkv"),
        "o": step.view("o", tile_columns=0),
        "row_outputs": step.row_outputs(),
        "counter": counter,
        "shape": step.shape(),
        "order": jobs.order,
        "modifiers": step.modifiers,
        "TILE": compile_time(tiling),
    }
    blocks = min(jobs.at_most, target.processors)
    step.add(
        [step.launch(forward.sdpa_forward_hopper, "fwd", tiling, blocks, arguments, **_OPTIONS)]
    )
    return step.finish()


def backward_step(problem: AttentionBackward, target: Target) -> TritonStep:
    step = StepBuilder(problem, target)
    widths, sums = _widths(problem), None
    launches: list[tuple[str, ...]]
    if max(widths) > 128:  # The registers hold only one gradient.
        launches = [("dv",), ("dk",), ("dq",)]
    elif problem.deterministic:
        launches = [("dk", "dv"), ("dq",)]
    else:
        launches, widths = [("dq", "dk", "dv")], (max(widths), max(widths))
        sums = Pointer(step.scratch.reserve((scratch_rows(problem), widths[0]), torch.float32))
    counters = step.scratch.reserve((4,), torch.int32)
    terms = add_preparation(step, problem, widths[1], sums, Pointer(counters))
    groups = HeadGroups(step)
    for number, gradients in enumerate(launches):
        counter = attrs.evolve(counters, offset=counters.offset + 4 * number, alignment=4)
        _add_backward(step, gradients, widths, terms, groups, sums, Pointer(counter))
    if sums is not None:
        jobs = step.jobs(64)
        step.add_pass(
            dq_sums.sdpa_backward_finish,
            "bwd_finish",
            RowTiling(64, 4),
            jobs.at_most,
            dq_sums=sums,
            dq=step.view("dq", widths[0]),
            shape=step.bare_shape(),
            order=jobs.order._replace(rows_per_group=0),
            scale=step.scale_argument,
            WIDTH=tl.constexpr(widths[0]),
        )
    groups.add_final_sums()
    return step.finish()


def _add_backward(
    step: StepBuilder,
    gradients: tuple[str, ...],
    widths: tuple[int, int],
    terms: RowTerms,
    groups: HeadGroups,
    sums: Pointer | None,
    counter: Pointer,
) -> None:
    problem, (qk_width, v_width) = step.problem, widths
    of_keys = gradients != ("dq",)
    is_plain = not {*problem.options} - {"varlen", "blockmask", "sink"}
    # Two products of 128 columns fit the registers beside 128 of gradients, but no option does.
    held = sum(widths) if len(gradients) > 1 else max(widths)
    columns = 128 if held <= 128 and is_plain else 64
    own_width = qk_width if gradients == ("dv",) else qk_width + v_width
    tiling = _tiling(problem, widths, columns, own_width, 2 * _ROWS * columns if sums else 0)
    if of_keys:
        ports, heads_per_block = Roles("k", "v", "q", "do"), groups.heads_per_block
        dk, dv = (groups.destination(g, 0) if g in gradients else View() for g in ("dk", "dv"))
        results = Results(dk, dv, sums)
    else:
        ports, heads_per_block = Roles("q", "do", "k", "v"), 1
        results = Results(step.view("dq", tile_columns=0), View(), None)
    jobs = step.jobs(_ROWS, of_keys=of_keys, heads=problem.heads // heads_per_block)
    boxes = Roles((_ROWS, qk_width), (_ROWS, v_width), (columns, qk_width), (columns, v_width))
    arguments = {
        **{
            role: tile_descriptor(step, port, *box)
            for role, port, box in zip(Roles._fields, ports, boxes, strict=True)
        },
        **{
            name: descriptor(
                term.tensor, [*term.tensor.dims], [1], [columns if of_keys else _ROWS], 0
            )
            for name, term in terms._asdict().items()
        },
        "origins": Roles._make(source_of(step, port) for port in ports),
        "results": results,
        "counter": counter,
        "shape": step.shape(transposed=of_keys),
        "order": jobs.order,
        "heads_per_block": heads_per_block,
        "modifiers": step.modifiers,
        "TILE": compile_time(tiling),
        "PLAIN": tl.constexpr(is_plain),
    }
    name, blocks = f"bwd_{''.join(gradients)}", min(jobs.at_most, step.target.processors)
    step.add(
        [step.launch(backward.sdpa_backward_hopper, name, tiling, blocks, arguments, **_OPTIONS)]
    )
