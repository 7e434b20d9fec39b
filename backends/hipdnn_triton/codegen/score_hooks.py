"""A score modifier as a generated `function(values, tile, inputs)`, for attention's kernels."""

from collections.abc import Callable
from typing import Any

import triton.language as tl

from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.scalar.program import Program, evaluate
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.codegen.writer import Hook, Writer
from hipdnn_triton.runtime.arguments import scalar_argument


def score_hook(
    program: Program | None, problem: Attention, score_view: Callable[[TensorSpec], ScoreView]
) -> Hook:
    if program is None:
        return Hook()
    writer = Writer(coarse=problem.q.torch_type.itemsize <= 2)
    inputs: list[Any] = []
    arguments: list[Any] = []
    for tensor in program.inputs:
        if tensor.constant is not None:
            inputs.append(tensor.constant)
        elif tensor.is_pass_by_value:
            inputs.append(writer.emit(f"inputs[{len(arguments)}]"))
            arguments.append(scalar_argument(tensor))
        else:
            inputs.append(writer.emit(f"load_scores(inputs[{len(arguments)}], tile)"))
            arguments.append(score_view(tensor.with_rank(4)))
    axes = ("batch", "head", "queries", "keys")
    result, slope = evaluate(
        program, writer, writer.emit("values"), inputs, lambda a: writer.emit(f"tile.{axes[a]}")
    )
    results = [writer.emit(f"tl.broadcast({result.name}, values)[0]"), slope]
    function = writer.function("values, tile, inputs", results, load_scores=load_scores)
    return Hook(tl.constexpr(function), tuple(arguments))
