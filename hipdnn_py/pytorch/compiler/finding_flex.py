"""PyTorch's own calls of FlexAttention in Dynamo's graph, which become calls of ours."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from hipdnn_py.errors import HipdnnError
from hipdnn_py.pytorch.compiler.finding_attention import laid_out, order_of
from hipdnn_py.pytorch.compiler.settings import Settings
from hipdnn_py.pytorch.compiler.torch_internals import is_traced_plainly
from hipdnn_py.pytorch.compiler.whole_ops import can_attend
from hipdnn_py.pytorch.flex.block_masks import BlockLists
from hipdnn_py.pytorch.flex.function import attend_flexibly

_NO_BLOCKS = 2**30  # The block size that PyTorch states when the user gave no mask.


def rewrite(module: GraphModule, settings: Settings) -> None:
    def example_of(node: Node) -> Any:
        return (
            getattr(module, str(node.target))
            if node.op == "get_attr"
            else node.meta["example_value"]
        )

    for node in module.graph.nodes:
        if node.op == "call_function" and getattr(node.target, "__name__", "") == "flex_attention":
            examples: Any = map_arg(node.args, example_of)
            order = order_of(example_of(node)[0])
            if order and _is_ours(settings, order, examples):
                node.target, node.args = _attend, (order, *node.args)


def _is_ours(settings: Settings, order: list[int], examples: Sequence[Any]) -> bool:
    """A trial on the tracer's examples tells whether we can record the callbacks."""
    q, k, v = examples[:3]
    if not (is_traced_plainly(q, k, v) and can_attend(settings, q, v)):
        return False
    try:
        with q.fake_mode:
            _attend(order, *examples)
    except HipdnnError:
        return False
    return True


def _attend(
    order: list[int],
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    score_mod: Callable[..., object],
    mask: Sequence[Any],
    scale: float,
    options: Mapping[str, object],
    captured_by_scores: Sequence[object],
    captured_by_mask: Sequence[object],
) -> Sequence[torch.Tensor | None]:
    """As PyTorch's op, which has its stats in base 2 unless its backend is FlashAttention."""
    counts, columns, full_counts, full_columns = mask[2:6]
    *_, rows_per_block, columns_per_block, mask_mod = mask
    sizes = (rows_per_block, columns_per_block), (q.shape[2], k.shape[2])
    lists = BlockLists(counts, columns, full_counts, full_columns, *sizes)
    o, *stats = attend_flexibly(
        (q, k, v),
        lambda *scalars: score_mod(*scalars, *captured_by_scores),
        lambda *indices: mask_mod(*indices, *captured_by_mask),
        None if rows_per_block == _NO_BLOCKS else lists,
        float(scale),
        with_max=bool(options.get("OUTPUT_MAX")),
    )
    unit = 1.0 if options.get("BACKEND") == "FLASH" else math.log(2)
    return laid_out(o, order), *(one[..., 0] / unit for one in stats), None
