"""The launches of the Hopper forward pass."""

import torch
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.sizes import is_tracing, minimum
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.decode.launches import add_for_short_sequences
from hipdnn_triton.attention.hopper.bias_tiles import bias_arguments
from hipdnn_triton.attention.hopper.forward import fp8_operands, kernel
from hipdnn_triton.attention.hopper.forward.producer import QkvAddressing
from hipdnn_triton.attention.hopper.function_packing import add_function_packing
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.tilings import HopperTiling, launch_options, stages_o
from hipdnn_triton.attention.hopper.tma_tiles import addressing, result_arguments, tile_descriptor
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.sorting import add_sorting
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common import counters
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.views import bytes_view_of
from hipdnn_triton.runtime.arguments import Argument, Descriptor, Integer, Pointer, Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import TritonStep, first_that_fits

_PACKED_COPIES = [False]  # Its rows are queries, so it needs no transposed one.


def forward_step(problem: AttentionForward, target: Target, tiling: HopperTiling) -> TritonStep:
    """A V that is wider than the registers hold takes a launch for each part."""
    builder = StepBuilder(problem, target)
    add_sorting(builder, _PACKED_COPIES)
    add_function_packing(builder, _PACKED_COPIES)
    if planning.is_all_fp8(problem):
        v = _add_transposing_of_v(builder, tiling.v_width)
    else:
        v = tile_descriptor(problem, "v", tiling.columns, tiling.v_width)
    for first_column in range(0, problem.v_dim, tiling.v_width):
        _add_main(builder, tiling, v, first_column if problem.v_dim > tiling.v_width else None)
    add_for_short_sequences(builder)
    return builder.finish()


def _add_main(
    builder: StepBuilder, tiling: HopperTiling, v: Descriptor, first_column: int | None
) -> None:
    problem, sm_count = builder.problem, builder.target.sm_count
    assert isinstance(problem, AttentionForward)
    work_tiles = builder.arguments.work_tiles(tiling.rows)
    is_persistent, is_packed = work_tiles.at_most > sm_count, planning.has_packed_mask(problem)
    counter = _add_counter(builder, is_persistent)

    modifiers = builder.arguments.forward_modifiers(
        allows_late_descales=planning.is_all_fp8(problem)
    )
    o = builder.arguments.view("o", tile_columns=0)
    part = None if first_column is None else Integer(first_column, multiple_of=tiling.v_width)
    arguments: dict[str, Argument] = {
        "q": tile_descriptor(problem, "q", WARPGROUP_ROWS.value, tiling.qk_width),
        "k": tile_descriptor(problem, "k", tiling.columns, tiling.qk_width),
        "v": v,
        "addressing": QkvAddressing(
            q=addressing(builder, "q"),
            k=addressing(builder, "k"),
            v=addressing(builder, "v")._replace(first_column=part),
        ),
        **bias_arguments(problem, tiling.rows, tiling.columns),
        **result_arguments(builder, "o", "o", o, tiling.v_width, stages_o(problem, tiling), part),
        "row_outputs": builder.arguments.row_outputs(),
        "counter": counter,
        "follows_reset": int(is_persistent),
        "shape": builder.arguments.shape(with_packed_mask=is_packed),
        "scheduler": work_tiles.scheduler,
        "modifiers": modifiers.without_masks() if is_packed else modifiers,
        "TILING": compile_time(tiling),
    }
    blocks = minimum(work_tiles.at_most, sm_count)
    options = launch_options(tiling)
    builder.add_early(
        builder.launch(
            kernel.sdpa_forward_hopper, "fwd", tiling, blocks, arguments, options, is_persistent
        )
    )


def _add_counter(builder: StepBuilder, is_needed: bool) -> Pointer:
    """The work queue's counter. It takes no workspace if each work tile has its own block."""
    counter = Pointer((builder.scratch if is_needed else Scratch()).reserve((1,), torch.int32))
    tiling, options = RowTiling(rows=1, warps=counters.WARPS), {"num_warps": counters.WARPS}
    arguments: dict[str, Argument] = {"counters": counter, "count": 1}
    reset = builder.launch(counters.reset_counters, "fwd_reset", tiling, 1, arguments, options)
    if is_needed:
        builder.add(reset)
    elif is_tracing():  # A longer sequence will need it, and should not wait for the compiler.
        first_that_fits([reset], builder.target)
    return counter


def _add_transposing_of_v(builder: StepBuilder, width: int) -> Descriptor:
    """Returns the descriptor of the transposed copy, which is in scratch memory."""
    problem, arguments, keys = builder.problem, builder.arguments, ROW_BLOCK.value
    heads = problem.v.dims[1]
    row_blocks = planning.most_row_blocks(problem.key_side, problem)
    transposed = builder.scratch.reserve((row_blocks, heads, width, keys), problem.v.torch_type)
    work_tiles = arguments.work_tiles(keys, of_keys=True, heads=heads)
    builder.add_small_kernel(
        fp8_operands.sdpa_transpose_v,
        "transpose_v",
        RowTiling(rows=keys, warps=4),
        work_tiles.at_most,
        v=arguments.tables.located(bytes_view_of(problem.v, width), problem.v, holds_queries=False),
        transposed=bytes_view_of(transposed, keys),
        shape=arguments.unmasked_shape(),
        scheduler=work_tiles.in_plain_order,
        WIDTH=tl.constexpr(width),
    )
    box = [1, 1, width, keys]
    return descriptor(transposed, list(transposed.dims), list(transposed.strides), box)
