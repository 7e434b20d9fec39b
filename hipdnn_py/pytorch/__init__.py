"""The graph API from PyTorch, with autograd and `torch.compile`."""

from hipdnn_py.pytorch.activating import activate
from hipdnn_py.pytorch.attention import packed_attention, scaled_dot_product_attention
from hipdnn_py.pytorch.compiler.explaining import explain
from hipdnn_py.pytorch.context_parallel import (
    context_parallel_attention,
    gather_sequence,
    shard_sequence,
)
from hipdnn_py.pytorch.flex.function import flex_attention
from hipdnn_py.pytorch.fp8 import fp8_attention
from hipdnn_py.pytorch.function import as_function
from hipdnn_py.pytorch.grouped import grouped_mm
from hipdnn_py.pytorch.hugging_face import register_with_transformers
from hipdnn_py.pytorch.linear_loss.function import linear_cross_entropy

__all__ = [
    "activate",
    "as_function",
    "context_parallel_attention",
    "explain",
    "flex_attention",
    "fp8_attention",
    "gather_sequence",
    "grouped_mm",
    "linear_cross_entropy",
    "packed_attention",
    "register_with_transformers",
    "scaled_dot_product_attention",
    "shard_sequence",
]
