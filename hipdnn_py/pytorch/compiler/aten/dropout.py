"""Dropout, as a product with a mask that an op of ours draws."""

from collections.abc import Sequence

import torch

from hipdnn_py import Graph
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ops.dropout import is_kept
from hipdnn_py.pytorch.attending import new_seed
from hipdnn_py.pytorch.compiler.aten.table import rule
from hipdnn_py.pytorch.compiler.writer import Value, Writer


def decomposed(x: torch.Tensor, probability: float, train: bool | None) -> object:
    """The mask follows from a seed, so it fuses. The seed comes from PyTorch's generator."""
    if train is False or not 0 < probability < 1 or not x.is_floating_point():
        return NotImplemented
    mask = dropout_mask(new_seed(x), x.shape, probability)
    return x * mask * (1 / (1 - probability)), mask


@torch.library.custom_op("hipdnn::dropout_mask", mutates_args=())
def dropout_mask(seed: torch.Tensor, shape: Sequence[int], probability: float) -> torch.Tensor:
    """This runs only where its region cannot, and must draw the same mask as that would."""
    ones, graph = torch.ones(shape, device=seed.device), Graph(io_data_type=torch.bool)
    x, key = graph.tensor_like(ones), graph.tensor_like(seed)
    kept = graph.dropout(x, probability, seed=key).set_output(True)
    graph.build()
    return graph.execute({x: ones, key: seed})[kept].view(shape)


@dropout_mask.register_fake
def _example(seed: torch.Tensor, shape: Sequence[int], probability: float) -> torch.Tensor:
    return seed.new_empty(shape, dtype=torch.bool)


@rule(torch.ops.hipdnn.dropout_mask.default)
def _mask(w: Writer, seed: Value, shape: Sequence[int], probability: float) -> Traced:
    return is_kept(w, w.result.dims, w.own(seed), constant(0), probability)
