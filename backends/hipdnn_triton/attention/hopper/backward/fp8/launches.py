"""The launches of the Hopper backward pass in FP8."""

import torch

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import AttentionBackward
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.attention.backward.head_groups import HeadGroups
from hipdnn_triton.attention.backward.preparation import add_preparation, count_row_terms
from hipdnn_triton.attention.backward.row_terms import COUNTERS
from hipdnn_triton.attention.hopper import tilings
from hipdnn_triton.attention.hopper.backward.fp8.kernel import sdpa_backward_fp8_hopper
from hipdnn_triton.attention.hopper.backward.fp8.widening import add_widening
from hipdnn_triton.attention.hopper.backward.launches import (
    add_finishing_of_dq,
    row_term_descriptor,
    squares_descriptor,
)
from hipdnn_triton.attention.hopper.backward.records import Residuals, RoleAddressing
from hipdnn_triton.attention.hopper.tilings import HopperTiling
from hipdnn_triton.attention.hopper.tma_tiles import addressing, result_arguments, tile_descriptor
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.runtime.arguments import Argument, Pointer
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import TritonStep


def backward_step(problem: AttentionBackward, target: Target, tiling: HopperTiling) -> TritonStep:
    builder, width = StepBuilder(problem, target), tiling.qk_width
    tile_rows = {"q": tiling.columns, "k": tiling.rows, "v": tiling.rows, "do": tiling.columns}
    arguments: dict[str, Argument] = {
        port: tile_descriptor(problem, port, rows, width) for port, rows in tile_rows.items()
    }
    for port in ("k", "q", "do"):
        arguments[f"wide_{port}"] = add_widening(builder, port, tile_rows[port], width)

    accumulator = Pointer(builder.scratch.reserve((count_row_terms(problem), width), torch.float32))
    counters = Pointer(builder.scratch.reserve((COUNTERS.value,), torch.int32))
    terms = add_preparation(builder, problem, width, accumulator, counters)
    groups = HeadGroups(builder)
    for port in ("dk", "dv"):
        by_tma = not groups.has_partial_sums(port) and tilings.can_store_by_tma(port, problem)
        view = groups.destination(port, 0)
        arguments |= result_arguments(builder, port, port, view, width, by_tma)
        arguments[f"{port}_scaling"] = groups.scaling(port)

    work_tiles = builder.arguments.work_tiles(tiling.rows, of_keys=True, heads=groups.count)
    arguments |= {
        "stats": row_term_descriptor(terms.stats, tiling.columns),
        "delta": row_term_descriptor(terms.delta, tiling.columns),
        "residuals": Residuals(base=terms.residuals, are_needed=terms.has_residuals),
        "addressing": RoleAddressing(
            *(addressing(builder, port) for port in ("k", "v", "q", "do"))
        ),
        "dq_accumulator": squares_descriptor(accumulator),
        "counter": counters,
        "shape": builder.arguments.shape(transposed=True),
        "scheduler": work_tiles.scheduler,
        "heads_per_block": groups.heads_per_block,
        "modifiers": builder.arguments.modifiers,
        "TILING": compile_time(tiling),
    }
    main = builder.launch(
        sdpa_backward_fp8_hopper,
        "bwd_fp8",
        tiling,
        blocks=minimum(work_tiles.at_most, target.sm_count),
        arguments=arguments,
        options=tilings.launch_options(tiling),
        is_persistent=True,
    )
    builder.add_early(main)
    add_finishing_of_dq(builder, accumulator, width)
    groups.add_final_sums()
    return builder.finish()
