"""The launches of the Hopper kernels."""

from collections.abc import Mapping

import attrs
import torch
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import AttentionBackward, AttentionForward
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.backward_steps import add_preparation, scratch_rows
from hipdnn_triton.attention.decode.launches import add_for_short_sequences
from hipdnn_triton.attention.head_groups import HeadGroups
from hipdnn_triton.attention.hopper import backward, dq_sums, forward, fp8
from hipdnn_triton.attention.hopper.backward import Residuals, Results, Roles
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.sources import source_of, tile_descriptor
from hipdnn_triton.attention.hopper.tilings import (
    ALL_AT_ONCE,
    ROWS,
    Gradients,
    HopperTiling,
    is_plain,
)
from hipdnn_triton.attention.keys import RowTiling
from hipdnn_triton.attention.lengths import GRANULE
from hipdnn_triton.attention.row_terms import RowTerms
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.common.views import View, bytes_view_of
from hipdnn_triton.runtime.arguments import Descriptor, Pointer, Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import TritonStep


def _options(tiling: HopperTiling) -> dict[str, int]:
    """The math warpgroups and the loader's start with equal shares of the registers, and trade."""
    return {"num_warps": 4, "maxnreg": {2: 168, 3: 128}[tiling.groups]}


def forward_step(problem: AttentionForward, target: Target, tiling: HopperTiling) -> TritonStep:
    step, qk_width, v_width = StepBuilder(problem, target), tiling.qk_width, tiling.v_width
    jobs = step.jobs(tiling.rows)
    is_counted = jobs.at_most > target.sm_count  # If not, it needs no memory and no reset.
    counter = Pointer((step.scratch if is_counted else Scratch()).reserve((1,), torch.int32))
    if is_counted:
        step.add_pass(forward.sdpa_forward_reset, "fwd_reset", RowTiling(1, 1), 1, counter=counter)
    is_fp8 = planning.is_all_fp8(problem)
    arguments = {
        "q": tile_descriptor(step, "q", WARPGROUP_ROWS.value, qk_width),
        "k": tile_descriptor(step, "k", tiling.columns, qk_width),
        "v": _transposed_v(step, v_width)
        if is_fp8
        else tile_descriptor(step, "v", tiling.columns, v_width),
        "qkv_sources": tuple(source_of(step, port) for port in "qkv"),
        "o": step.view("o", tile_columns=0),
        "row_outputs": step.row_outputs(),
        "counter": counter,
        "shape": step.shape(),
        "order": jobs.order,
        "modifiers": step.forward_modifiers(folds_descales=is_fp8),
        "TILE": compile_time(tiling),
    }
    blocks = min(jobs.at_most, target.sm_count)
    kernel = forward.sdpa_forward_hopper
    launch = step.launch(kernel, "fwd", tiling, blocks, arguments, **_options(tiling))
    step.add([attrs.evolve(launch, is_persistent=is_counted)])
    add_for_short_sequences(step)
    return step.finish()


def _transposed_v(step: StepBuilder, width: int) -> Descriptor:
    problem, keys = step.problem, GRANULE.value
    heads, granules = problem.v.dims[1], planning.granules_at_most(problem.key_side, problem)
    tiles = step.scratch.reserve((granules, heads, width, keys), problem.v.torch_type)
    jobs = step.jobs(keys, of_keys=True, heads=heads)
    step.add_pass(
        fp8.sdpa_transpose_v,
        "transpose_v",
        RowTiling(keys, 4),
        jobs.at_most,
        v=step.tables.located(bytes_view_of(problem.v, width), problem.v, holds_queries=False),
        transposed=bytes_view_of(tiles, keys),
        shape=step.bare_shape(),
        order=jobs.order._replace(rows_per_group=0),
        WIDTH=tl.constexpr(width),
    )
    return descriptor(tiles, [*tiles.dims], [*tiles.strides], [1, 1, width, keys])


def backward_step(
    problem: AttentionBackward, target: Target, launches: Mapping[Gradients, HopperTiling]
) -> TritonStep:
    step, main, sums = StepBuilder(problem, target), next(iter(launches.values())), None
    if ALL_AT_ONCE in launches:
        sums = Pointer(step.scratch.reserve((scratch_rows(problem), main.qk_width), torch.float32))
    counters = step.scratch.reserve((4,), torch.int32)
    terms = add_preparation(step, problem, main.v_width, sums, Pointer(counters))
    groups = HeadGroups(step)
    for number, (gradients, tiling) in enumerate(launches.items()):
        counter = attrs.evolve(counters, offset=counters.offset + 4 * number, alignment=4)
        _add_backward(step, gradients, tiling, terms, groups, sums, Pointer(counter))
    if sums is not None:
        jobs = step.jobs(64)
        step.add_pass(
            dq_sums.sdpa_backward_finish,
            "bwd_finish",
            RowTiling(64, 4),
            jobs.at_most,
            dq_sums=sums,
            dq=step.view("dq", main.qk_width),
            shape=step.bare_shape(),
            order=jobs.order._replace(rows_per_group=0),
            scale=step.scale_argument,
            WIDTH=tl.constexpr(main.qk_width),
        )
    groups.add_final_sums()
    return step.finish()


def _add_backward(
    step: StepBuilder,
    gradients: Gradients,
    tiling: HopperTiling,
    terms: RowTerms,
    groups: HeadGroups,
    sums: Pointer | None,
    counter: Pointer,
) -> None:
    problem, of_keys = step.problem, gradients != ("dq",)
    qk_width, v_width, columns = tiling.qk_width, tiling.v_width, tiling.columns
    if of_keys:
        ports, heads_per_block = Roles("k", "v", "q", "do"), groups.heads_per_block
        dk, dv = (groups.destination(g, 0) if g in gradients else View() for g in ("dk", "dv"))
        results = Results(dk, dv, sums)
    else:
        ports, heads_per_block = Roles("q", "do", "k", "v"), 1
        results = Results(step.view("dq", tile_columns=0), View(), None)
    jobs = step.jobs(ROWS, of_keys=of_keys, heads=problem.heads // heads_per_block)
    boxes = Roles((ROWS, qk_width), (ROWS, v_width), (columns, qk_width), (columns, v_width))
    arguments = {
        **{
            role: tile_descriptor(step, port, *box)
            for role, port, box in zip(Roles._fields, ports, boxes, strict=True)
        },
        **{
            name: descriptor(
                term.tensor, [*term.tensor.dims], [1], [columns if of_keys else ROWS], 0
            )
            for name, term in {"stats": terms.stats, "delta": terms.delta}.items()
        },
        "residuals": Residuals(terms.residuals, terms.has_residuals),
        "origins": Roles._make(source_of(step, port) for port in ports),
        "results": results,
        "counter": counter,
        "shape": step.shape(transposed=of_keys),
        "order": jobs.order,
        "heads_per_block": heads_per_block,
        "modifiers": step.modifiers,
        "TILE": compile_time(tiling),
        "PLAIN": tl.constexpr(is_plain(problem)),
    }
    name, blocks = f"bwd_{''.join(gradients)}", min(jobs.at_most, step.target.sm_count)
    kernel = backward.sdpa_backward_hopper
    launch = step.launch(kernel, name, tiling, blocks, arguments, **_options(tiling))
    step.add([attrs.evolve(launch, is_persistent=True)])
