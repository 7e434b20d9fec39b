"""Replaying programs as CUDA graphs, through PyTorch's own trees of them, which share one pool."""

import logging

from torch.fx import GraphModule

from hipdnn_py.pytorch.compiler import torch_internals
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.nodes import source_of, tensors_of
from hipdnn_py.pytorch.compiler.program import Program
from hipdnn_py.pytorch.compiler.rewrites import IN_PLACE_OPS

_LOG = logging.getLogger("hipdnn_py")


class CudaGraphs:
    """For one forward graph, and the backward graph that belongs to it."""

    def __init__(self) -> None:
        self._has_forward = False

    def wrapped(
        self, program: Program, direction: str, module: GraphModule, inputs: list[object]
    ) -> torch_internals.Boxed:
        gpu = program.device.index
        if program.device.type != "cuda" or (direction == "backward" and not self._has_forward):
            return program
        if objection := _objection_to(module, program):
            _LOG.warning("hipdnn runs a graph without CUDA graphs, since %s", objection)
            if direction == "backward":
                return torch_internals.outside_cuda_graph_trees(program, gpu)
            return program
        self._has_forward = True
        mutating = IN_PLACE_OPS | {aten.copy_.default}
        changed = {source_of(node) for node in module.graph.nodes if node.target in mutating}
        placeholders = module.graph.find_nodes(op="placeholder")
        positions = tuple(at for at, node in enumerate(placeholders) if node in changed)
        return torch_internals.in_cuda_graph_trees(
            program, module, inputs, direction, gpu, positions
        )


def _objection_to(module: GraphModule, program: Program) -> str | None:
    for node in module.graph.nodes:
        for tensor in tensors_of(node):
            if tensor.device != program.device:
                return f"its tensor {node.name!r} is on {tensor.device}"
    node = torch_internals.first_node_that_cannot_be_captured(module)
    return f"its op {node.target} cannot be captured" if node else None
