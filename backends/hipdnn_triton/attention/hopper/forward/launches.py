"""The launches of the Hopper forward pass."""

import torch
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.sizes import is_tracing, minimum
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.decode.launches import add_for_short_sequences
from hipdnn_triton.attention.hopper.forward import fp8_operands, kernel
from hipdnn_triton.attention.hopper.forward.producer import QkvAddressing
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.tilings import HopperTiling, launch_options
from hipdnn_triton.attention.hopper.tma_tiles import addressing, tile_descriptor
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.sorting import add_sorting
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.views import bytes_view_of
from hipdnn_triton.runtime.arguments import Argument, Descriptor, Pointer, Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import TritonStep, first_that_fits


def forward_step(problem: AttentionForward, target: Target, tiling: HopperTiling) -> TritonStep:
    builder = StepBuilder(problem, target)
    is_packed = planning.can_pack_mask(problem)
    add_sorting(builder, is_packed)
    work_tiles = builder.arguments.work_tiles(tiling.rows)
    is_persistent = work_tiles.at_most > target.sm_count
    # Otherwise the kernel never touches its counter, so a small problem needs no workspace.
    counter = Pointer((builder.scratch if is_persistent else Scratch()).reserve((1,), torch.int32))
    one_warp, options = RowTiling(rows=1, warps=1), {"num_warps": 1}
    reset = builder.launch(
        kernel.sdpa_forward_reset, "fwd_reset", one_warp, 1, {"counter": counter}, options
    )
    if is_persistent:
        builder.add(reset)
    elif is_tracing():  # A longer sequence will need it, and should not wait for the compiler.
        first_that_fits([reset], target)

    is_fp8 = planning.is_all_fp8(problem)
    if is_fp8:
        v = _add_transposing_of_v(builder, tiling.v_width)
    else:
        v = tile_descriptor(problem, "v", tiling.columns, tiling.v_width)
    modifiers = builder.arguments.forward_modifiers(allows_late_descales=is_fp8)
    arguments: dict[str, Argument] = {
        "q": tile_descriptor(problem, "q", WARPGROUP_ROWS.value, tiling.qk_width),
        "k": tile_descriptor(problem, "k", tiling.columns, tiling.qk_width),
        "v": v,
        "addressing": QkvAddressing(
            q=addressing(builder, "q"), k=addressing(builder, "k"), v=addressing(builder, "v")
        ),
        "o": builder.arguments.view("o", tile_columns=0),
        "row_outputs": builder.arguments.row_outputs(),
        "counter": counter,
        "shape": builder.arguments.shape(with_packed_mask=is_packed),
        "scheduler": work_tiles.scheduler,
        "modifiers": modifiers._replace(masks=()) if is_packed else modifiers,
        "TILING": compile_time(tiling),
    }
    blocks = minimum(work_tiles.at_most, target.sm_count)
    options = launch_options(tiling)
    builder.add(
        builder.launch(
            kernel.sdpa_forward_hopper, "fwd", tiling, blocks, arguments, options, is_persistent
        )
    )
    add_for_short_sequences(builder)
    return builder.finish()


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
