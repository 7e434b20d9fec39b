"""From Dynamo's graph to programs. AOTAutograd traces it to aten ops, forward and backward."""

import functools
from collections.abc import Callable, Sequence

from torch.fx import GraphModule

from hipdnn_py.pytorch.compiler import (
    decompositions,
    finding_attention,
    finding_flex,
    finding_gelu,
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

    def program_for(direction: str, graph: GraphModule, inputs: list[object]) -> object:
        program = Program(graph, settings)
        return torch_internals.boxed(
            wrapper(program, direction, graph, inputs) if wrapper else program
        )

    for part in module.modules():  # Checkpointed functions are graphs of their own.
        if isinstance(part, GraphModule):
            finding_attention.rewrite(part.graph, settings)
            finding_flex.rewrite(part, settings)
            finding_gelu.rewrite(part.graph)
            part.recompile()
    stand_ins: dict[torch_internals.Overload, Callable[..., object]] = {
        aten.scaled_dot_product_attention.default: functools.partial(whole_ops.attention, settings),
        aten.cross_entropy_loss.default: whole_ops.cross_entropy,
        aten.nll_loss_nd.default: whole_ops.negative_log_likelihood,
    }
    with torch_internals.composites_replaced(stand_ins):
        compile_with_aot = torch_internals.aot_autograd(
            fw_compiler=functools.partial(program_for, "forward"),
            bw_compiler=functools.partial(program_for, "backward"),
            inference_compiler=functools.partial(program_for, "inference"),
            decompositions=decompositions.table(),
            partition_fn=saving.forward_and_backward,
            keep_inference_input_mutations=True,
        )
        function: Callable[..., object] = compile_with_aot(module, example_inputs)
    return function
