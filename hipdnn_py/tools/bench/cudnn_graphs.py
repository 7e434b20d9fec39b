"""Graphs on cuDNN's own frontend."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

from hipdnn_py.tools.bench.contest import Run


def new_graph(io_type: str = "BFLOAT16") -> tuple[Any, Any, Any]:
    """The module, a handle, and an empty graph."""
    cudnn = importlib.import_module("cudnn")
    handle, types = cudnn.create_handle(), cudnn.data_type
    graph = cudnn.pygraph(
        io_data_type=getattr(types, io_type),
        intermediate_data_type=types.FLOAT,
        compute_data_type=types.FLOAT,
        handle=handle,
    )
    return cudnn, handle, graph


def run_of(declare: Callable[..., Any], buffers: Sequence[torch.Tensor], like: torch.Tensor) -> Run:
    """`declare` takes the graph and a tensor for each buffer. The result is laid out `like`."""
    cudnn, handle, graph = new_graph()
    inputs = [graph.tensor_like(buffer) for buffer in buffers]
    result = declare(graph, *inputs)
    result.set_output(True).set_data_type(cudnn.data_type.BFLOAT16)
    graph.build([cudnn.heur_mode.A])
    pack = dict(zip(inputs, buffers, strict=True))
    workspace = torch.empty(max(graph.get_workspace_size(), 1), dtype=torch.uint8, device="cuda")

    def run() -> torch.Tensor:
        output = torch.empty_like(like)
        graph.execute(pack | {result: output}, workspace, handle=handle)
        return output

    return run
