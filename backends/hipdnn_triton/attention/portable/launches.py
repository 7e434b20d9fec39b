"""The arguments that every portable kernel with a product takes."""

import triton.language as tl
from triton.runtime import JITFunction

from hipdnn_triton.attention.portable.operands import Operands
from hipdnn_triton.attention.portable.tilings import TAIL_WIDTH, operand_type
from hipdnn_triton.attention.signatures import AttentionTiling
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.runtime.arguments import Argument
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch


def portable_launch(
    builder: StepBuilder,
    kernel: JITFunction,
    name: str,
    tiling: AttentionTiling,
    blocks: int,
    /,
    **own_arguments: Argument,
) -> Launch:
    """The kernel's own arguments may replace the common ones."""
    arguments = builder.arguments
    has_tail = builder.problem.qk_dim > tiling.qk_width
    common: dict[str, Argument] = {
        "operands": Operands(
            q=arguments.view("q", tiling.qk_width),
            k=arguments.view("k", tiling.qk_width),
            v=arguments.view("v", tiling.v_width),
            do=arguments.view("do", tiling.v_width),
            k_pages=arguments.page_table("k"),
            v_pages=arguments.page_table("v"),
            tail_width=tl.constexpr(TAIL_WIDTH) if has_tail else None,
        ),
        "shape": arguments.shape(),
        "modifiers": arguments.modifiers,
        "TILING": compile_time(tiling),
        "OPERAND": tl.constexpr(operand_type(builder.problem)),
    }
    options = {"num_warps": tiling.warps, "num_stages": tiling.stages}
    return builder.launch(kernel, name, tiling, blocks, common | own_arguments, options)
