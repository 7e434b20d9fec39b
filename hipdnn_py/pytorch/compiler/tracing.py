"""From Dynamo's graph to programs. AOTAutograd traces it to aten ops, forward and backward."""

import contextlib
import functools
from collections.abc import Callable, Sequence

from torch.fx import GraphModule

from hipdnn_py.pytorch.compiler import (
    caching,
    decompositions,
    finding_attention,
    finding_flex,
    finding_gelu,
    finding_projections,
    saving,
    torch_internals,
    whole_ops,
)
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.cuda_graphs import CudaGraphs
from hipdnn_py.pytorch.compiler.program import Program
from hipdnn_py.pytorch.compiler.settings import Settings

# From a program, its direction, its aten graph and that graph's examples, to what will be called.
Wrapper = Callable[[Program, str, GraphModule, list[object]], torch_internals.Boxed]


def compiled(
    module: GraphModule,
    example_inputs: Sequence[object],
    settings: Settings,
    wrapper: Wrapper | None = None,
) -> Callable[..., object]:
    if settings.uses_cuda_graphs:
        wrapper = CudaGraphs().wrapped

    for part in module.modules():  # Checkpointed functions are graphs of their own.
        if isinstance(part, GraphModule):
            finding_attention.rewrite(part.graph, settings)
            finding_projections.rewrite(part.graph)
            finding_flex.rewrite(part, settings)
            finding_gelu.rewrite(part.graph)
            part.recompile()
    is_cached = wrapper is None and caching.can_cache(module, example_inputs)

    def program_for(direction: str, graph: GraphModule, inputs: list[object]) -> object:
        program = Program(graph, settings)
        return torch_internals.boxed(
            wrapper(program, direction, graph, inputs) if wrapper else program
        )

    def compiler_for(direction: str) -> Callable[..., object]:
        return (
            caching.compiler(settings) if is_cached else functools.partial(program_for, direction)
        )

    stand_ins: dict[torch_internals.Overload, Callable[..., object]] = {
        aten.scaled_dot_product_attention.default: functools.partial(whole_ops.attention, settings),
        aten.cross_entropy_loss.default: whole_ops.cross_entropy,
        aten.nll_loss_nd.default: whole_ops.negative_log_likelihood,
    }
    cache = caching.in_cache(settings, example_inputs) if is_cached else contextlib.nullcontext()
    with torch_internals.composites_replaced(stand_ins), cache:
        compile_with_aot = torch_internals.aot_autograd(
            fw_compiler=compiler_for("forward"),
            bw_compiler=compiler_for("backward"),
            inference_compiler=compiler_for("inference"),
            decompositions=decompositions.table(),
            partition_fn=saving.forward_and_backward,
            keep_inference_input_mutations=True,
        )
        function: Callable[..., object] = compile_with_aot(module, example_inputs)
    return function
