"""The launches of the Hopper backward pass."""

from collections.abc import Mapping

import attrs
import torch
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import AttentionBackward
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.attention.backward.head_groups import HeadGroups
from hipdnn_triton.attention.backward.preparation import add_preparation, count_row_terms
from hipdnn_triton.attention.backward.row_terms import COUNTERS, RowTerms
from hipdnn_triton.attention.hopper import tilings
from hipdnn_triton.attention.hopper.backward.dq_accumulator import (
    SIDE,
    SQUARE_BOX,
    sdpa_backward_finish,
)
from hipdnn_triton.attention.hopper.backward.kernel import sdpa_backward_hopper
from hipdnn_triton.attention.hopper.backward.records import (
    Residuals,
    RoleAddressing,
)
from hipdnn_triton.attention.hopper.bias_tiles import bias_arguments
from hipdnn_triton.attention.hopper.function_packing import add_function_packing
from hipdnn_triton.attention.hopper.tilings import ALL_GRADIENTS, Gradients, HopperTiling
from hipdnn_triton.attention.hopper.tma_tiles import addressing, result_arguments, tile_descriptor
from hipdnn_triton.attention.kernel_arguments import output_scaling
from hipdnn_triton.attention.planning import has_packed_mask
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.common.views import View
from hipdnn_triton.runtime.arguments import Argument, Descriptor, Pointer
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import TritonStep


def backward_step(
    problem: AttentionBackward, target: Target, launches: Mapping[Gradients, HopperTiling]
) -> TritonStep:
    builder = StepBuilder(problem, target)
    first_tiling = next(iter(launches.values()))
    dq_accumulator = None
    if ALL_GRADIENTS in launches:
        dims = (count_row_terms(problem), first_tiling.qk_width)
        dq_accumulator = Pointer(builder.scratch.reserve(dims, torch.float32))
    counters = builder.scratch.reserve((COUNTERS.value,), torch.int32)
    packed_copies = sorted({*map(_rows_are_keys, launches)})
    terms = add_preparation(
        builder, problem, first_tiling.v_width, dq_accumulator, Pointer(counters), packed_copies
    )
    add_function_packing(builder, packed_copies)

    groups = HeadGroups(builder)
    for number, (gradients, tiling) in enumerate(launches.items()):
        counter = attrs.evolve(counters, offset=counters.offset + 4 * number, alignment=4)
        _add_main(builder, gradients, tiling, terms, groups, dq_accumulator, Pointer(counter))
    if dq_accumulator is not None:
        add_finishing_of_dq(builder, dq_accumulator, first_tiling.qk_width)
    groups.add_final_sums()
    return builder.finish()


def _rows_are_keys(gradients: Gradients) -> bool:
    return gradients != ("dq",)


def _add_main(
    builder: StepBuilder,
    gradients: Gradients,
    tiling: HopperTiling,
    terms: RowTerms,
    groups: HeadGroups,
    dq_accumulator: Pointer | None,
    counter: Pointer,
) -> None:
    problem = builder.problem
    assert isinstance(problem, AttentionBackward)
    rows_are_keys = _rows_are_keys(gradients)
    if rows_are_keys:
        stationary_qk, stationary_v, streamed_qk, streamed_v = "k", "v", "q", "do"
        heads_per_block, queries_per_tile = groups.heads_per_block, tiling.columns
        gradient_port, bias_tile = "dk", (tiling.columns, tiling.rows)
    else:
        stationary_qk, stationary_v, streamed_qk, streamed_v = "q", "do", "k", "v"
        heads_per_block, queries_per_tile = 1, tiling.rows
        gradient_port, bias_tile = "dq", (tiling.rows, tiling.columns)

    def result(name: str, port: str, width: int) -> dict[str, Argument]:
        """It goes through the shared memory that only a launch with dQ's accumulator has."""
        view = groups.destination(port, 0) if port in gradients else View()
        by_tma = dq_accumulator is not None and not groups.has_partial_sums(port)
        by_tma = by_tma and tilings.can_store_by_tma(port, problem)
        return result_arguments(builder, name, port, view, width, by_tma)

    work_tiles = builder.arguments.work_tiles(
        tiling.rows, of_keys=rows_are_keys, heads=problem.heads // heads_per_block
    )
    is_packed, modifiers = has_packed_mask(problem), builder.arguments.modifiers
    arguments: dict[str, Argument] = {
        "stationary_qk": tile_descriptor(problem, stationary_qk, tiling.rows, tiling.qk_width),
        "stationary_v": tile_descriptor(problem, stationary_v, tiling.rows, tiling.v_width),
        "streamed_qk": tile_descriptor(problem, streamed_qk, tiling.columns, tiling.qk_width),
        "streamed_v": tile_descriptor(problem, streamed_v, tiling.columns, tiling.v_width),
        "stats": row_term_descriptor(terms.stats, queries_per_tile),
        "delta": row_term_descriptor(terms.delta, queries_per_tile),
        "residuals": Residuals(base=terms.residuals, are_needed=terms.has_residuals),
        "addressing": RoleAddressing(
            stationary_qk=addressing(builder, stationary_qk),
            stationary_v=addressing(builder, stationary_v),
            streamed_qk=addressing(builder, streamed_qk),
            streamed_v=addressing(builder, streamed_v),
        ),
        **bias_arguments(problem, *bias_tile),
        **result("gradient", gradient_port, tiling.qk_width),
        **result("dv", "dv", tiling.v_width),
        "dq_accumulator": dq_accumulator and squares_descriptor(dq_accumulator),
        "counter": counter,
        "shape": builder.arguments.shape(transposed=rows_are_keys, with_packed_mask=is_packed),
        "scheduler": work_tiles.scheduler,
        "heads_per_block": heads_per_block,
        "modifiers": modifiers.without_masks() if is_packed else modifiers,
        "TILING": compile_time(tiling),
        "PLAIN": tl.constexpr(tilings.is_plain(problem)),
        "IS_FIRST_LAUNCH": tl.constexpr(gradients == tilings.gradients_by_launch(problem)[0]),
    }
    launch = builder.launch(
        sdpa_backward_hopper,
        tilings.backward_kernel_name(gradients),
        tiling,
        blocks=minimum(work_tiles.at_most, builder.target.sm_count),
        arguments=arguments,
        options=tilings.launch_options(tiling),
        is_persistent=True,
    )
    builder.add_early(launch)


def row_term_descriptor(term: Pointer, queries: int) -> Descriptor:
    return descriptor(term.tensor, list(term.tensor.dims), [1], [queries], swizzle_bytes=0)


def squares_descriptor(accumulator: Pointer) -> Descriptor:
    queries, width = accumulator.tensor.dims
    rows, columns = SQUARE_BOX
    dims = [queries * width // (rows * columns), rows, columns]
    return descriptor(accumulator.tensor, dims, [rows * columns, columns, 1], [1, rows, columns])


def add_finishing_of_dq(builder: StepBuilder, accumulator: Pointer, width: int) -> None:
    work_tiles = builder.arguments.work_tiles(SIDE.value)
    finishing = builder.small_launch(
        sdpa_backward_finish,
        "bwd_finish",
        RowTiling(rows=SIDE.value, warps=4),
        work_tiles.at_most,
        accumulator=accumulator,
        dq=builder.arguments.view("dq", width),
        shape=builder.arguments.unmasked_shape(),
        scheduler=work_tiles.in_plain_order,
        scale=builder.arguments.scale,
        scaling=output_scaling(builder.problem.scaling.dq),
        WIDTH=tl.constexpr(width),
    )
    builder.add_early(finishing)
