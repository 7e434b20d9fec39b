"""The launches of decoding on Hopper."""

import attrs

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_triton.attention.decode import launches as decode
from hipdnn_triton.attention.hopper.decode.kernel import sdpa_decode_hopper
from hipdnn_triton.attention.hopper.tma_tiles import addressing, tile_descriptor
from hipdnn_triton.attention.portable.tilings import TAIL_WIDTH
from hipdnn_triton.attention.signatures import AttentionTiling
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.runtime.arguments import Argument
from hipdnn_triton.runtime.launch import TritonStep

# Its two warpgroups leave a third of the registers to the kernels that check the pages.
_OPTIONS = {"maxnreg": 168}


def decode_step(problem: AttentionForward, target: Target, tiling: AttentionTiling) -> TritonStep:
    builder = StepBuilder(problem, target)
    # Without pages, TMA finds a sequence through a table that the checks fill.
    is_paged = len(problem.page_tables) == 2
    builder.checks_run_beside = is_paged and decode.can_run_beside_checks(problem)
    main = decode.main_launch(builder, sdpa_decode_hopper, problem.queries, tiling, target.sm_count)
    has_tail = problem.qk_dim > tiling.qk_width
    own: dict[str, Argument] = {
        "k": tile_descriptor(problem, "k", tiling.columns, tiling.qk_width),
        "k_tail": tile_descriptor(problem, "k", tiling.columns, TAIL_WIDTH) if has_tail else None,
        "v": tile_descriptor(problem, "v", tiling.columns, tiling.v_width),
        "k_addressing": addressing(builder, "k"),
        "v_addressing": addressing(builder, "v"),
    }
    main = attrs.evolve(
        main,
        arguments={**main.arguments, **own},
        options=main.options | _OPTIONS,
    )
    decode.add_with_combining(builder, main)
    return builder.finish()
