"""From Dynamo's graph to programs. AOTAutograd traces it to aten ops, forward and backward."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import GraphModule, Node

from hipdnn_py.pytorch.compiler import (
    decompositions,
    finding_attention,
    finding_flex,
    torch_internals,
    whole_ops,
)
from hipdnn_py.pytorch.compiler.aten.table import TABLE, aten
from hipdnn_py.pytorch.compiler.cuda_graphs import CudaGraphs
from hipdnn_py.pytorch.compiler.nodes import is_getitem, is_view, source_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED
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
            partition_fn=_forward_and_backward,
            keep_inference_input_mutations=True,
        )
        function: Callable[..., object] = compile_with_aot(module, example_inputs)
    return function


def _forward_and_backward(
    joint: GraphModule, inputs: object, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    """PyTorch's minimum cut decides what is saved, and what the backward graph computes again."""
    forward, backward = torch_internals.min_cut_partition(
        joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
    )
    results = forward.graph.output_node().args[0]
    assert isinstance(results, Sequence)
    saved = {*results[num_fwd_outputs:]} - {*results[:num_fwd_outputs]}
    names = {node.name for node in saved if isinstance(node, Node) and _may_be_ours(node)}
    for node in (*forward.graph.nodes, *backward.graph.find_nodes(op="placeholder")):
        if node.name in names:
            node.meta = {**node.meta, ONLY_SAVED: True}  # The two graphs share their dicts.
    return forward, backward


def _may_be_ours(node: Node) -> bool:
    maker = source_of(node) if is_getitem(node) else node
    return maker.target in TABLE and not is_view(maker)
