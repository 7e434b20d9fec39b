"""`generate_batch`, whose sequences are packed, and whose cache is paged."""

import functools
import importlib
from collections.abc import Mapping
from typing import Any, Protocol

import torch

from hipdnn_py.pytorch.attending import Window
from hipdnn_py.pytorch.hugging_face.loading import NAME, Config, Model
from hipdnn_py.pytorch.pages import append_to_pages
from hipdnn_py.pytorch.plans import Inputs


class _BatchingConfig(Protocol):
    max_blocks_per_request: int


@functools.cache
def allow_continuous_batching() -> None:
    """Transformers allows only the attentions that it lists, so this wraps both of its checks."""
    package = "transformers.generation.continuous_batching"
    manager = importlib.import_module(f"{package}.continuous_api").ContinuousBatchingManager
    setup = importlib.import_module(f"{package}.initialization")
    switch, check_table = manager.switch_to_cb_friendly_attn, setup.ensure_block_table_is_available

    @functools.wraps(switch)
    def keep_ours(self: object, model: Model, *args: object, **kwargs: object) -> None:
        """A model that supports FlashAttention tells each layer's window, and needs no mask."""
        if model.config._attn_implementation != NAME or not model._supports_flash_attn:
            switch(self, model, *args, **kwargs)

    @functools.wraps(check_table)
    def keep_table(config: Config, batching: _BatchingConfig, user_requested: bool) -> None:
        if config._attn_implementation == NAME:
            kinds = setup.group_layers_by_attn_type(config)
            if all(setup.ATTN_TYPE_TO_ALLOCATOR[kind].supports_block_table for kind in kinds):
                return
        check_table(config, batching, user_requested)

    manager.switch_to_cb_friendly_attn = keep_ours
    vars(setup)["ensure_block_table_is_available"] = keep_table


def is_continuous(keywords: Mapping[str, object]) -> bool:
    return "write_index" in keywords


def inputs_and_window(given: Inputs, keywords: Mapping[str, Any]) -> tuple[Inputs, Window]:
    """With a block table, each token is the next of one sequence, and is not in the cache yet."""
    size, key_starts = keywords.get("sliding_window"), keywords["cu_seq_lens_k"]
    window = (None if size is None else size - 1, 0)
    if (table := keywords.get("block_table")) is None:
        query_starts = keywords["cu_seq_lens_q"].int()
        return given._replace(cu_seq_len_q=query_starts, cu_seq_len_kv=key_starts), window
    q, k, v = (one.permute(2, 0, 1, 3) for one in (given.q, given.k, given.v))
    k_cache, v_cache = keywords["k_cache"], keywords["v_cache"]
    lengths, table = key_starts[: len(q) + 1].diff().view(-1, 1, 1, 1), table.int()
    append_to_pages([(k_cache, k), (v_cache, v)], table, lengths[:, :, 0, 0] - 1)
    q, k, v = (one.transpose(1, 2) for one in (q, k_cache, v_cache))
    ones, pages = torch.ones_like(lengths), table[:, None, :, None]
    return Inputs(q, k, v, seq_len_q=ones, seq_len_kv=lengths, page_table_k=pages), window
