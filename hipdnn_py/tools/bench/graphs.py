"""Declaring, building and running a graph, on our frontend and on NVIDIA's."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench.contest import Run

if TYPE_CHECKING:
    import cudnn

# From a graph of either frontend, and a tensor for each buffer, to the result.
Declare = Callable[..., Tensor]


def our_run(
    declare: Declare,
    *buffers: torch.Tensor,
    io_type: torch.dtype = torch.bfloat16,
    backend: str | None = None,
    batch_invariant: bool = False,
) -> Run:
    graph = Graph(io_data_type=io_type, batch_invariant=batch_invariant)
    pack = {graph.tensor_like(buffer): buffer for buffer in buffers}
    result = declare(graph, *pack).set_output(True)
    graph.build(backend=backend)
    return lambda: graph.execute(pack)[result]


def cudnn_run(declare: Declare, *buffers: torch.Tensor, result_like: torch.Tensor) -> Run:
    peer = CudnnGraph()
    result = declare(peer.graph, *map(peer.input, buffers))
    result.set_output(True).set_data_type(peer.cudnn.data_type.BFLOAT16)
    peer.build()
    workspace = peer.new_workspace()

    def run() -> torch.Tensor:
        output = torch.empty_like(result_like)
        peer.execute({result: output}, workspace)
        return output

    return run


class CudnnGraph:
    """A graph on NVIDIA's frontend, with the buffer of each input."""

    def __init__(self, io_type: str = "BFLOAT16") -> None:
        import cudnn

        self.cudnn, self._handle = cudnn, cudnn.create_handle()
        self.graph = cudnn.pygraph(
            io_data_type=getattr(cudnn.data_type, io_type),
            intermediate_data_type=cudnn.data_type.FLOAT,
            compute_data_type=cudnn.data_type.FLOAT,
            handle=self._handle,
        )
        self._inputs: dict[cudnn.tensor, torch.Tensor] = {}

    def input(self, buffer: torch.Tensor) -> "cudnn.tensor":
        tensor = self.graph.tensor_like(buffer)
        self._inputs[tensor] = buffer
        return tensor

    def output(self, tensor: "cudnn.tensor", buffer: torch.Tensor) -> "cudnn.tensor":
        tensor.set_output(True).set_dim(buffer.shape).set_stride(buffer.stride())
        tensor.set_data_type(buffer.dtype)
        return tensor

    def build(self) -> None:
        self.graph.build([self.cudnn.heur_mode.A])

    def new_workspace(self) -> torch.Tensor:
        size = max(self.graph.get_workspace_size(), 1)
        return torch.empty(size, dtype=torch.uint8, device="cuda")

    def execute(
        self, outputs: Mapping["cudnn.tensor", torch.Tensor], workspace: torch.Tensor
    ) -> None:
        self.graph.execute({**self._inputs, **outputs}, workspace, handle=self._handle)
