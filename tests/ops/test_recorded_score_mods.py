"""What a score modifier sees when it is given to the attention functions for PyTorch."""

import pytest
import torch

from hipdnn_py.pytorch import packed_attention
from hipdnn_py.pytorch import scaled_dot_product_attention as attention
from hipdnn_py.pytorch.recording import Recorder


def over_the_key_count(graph, scores):
    assert scores.dtype is torch.float32
    return scores * graph.gen_index(scores, 3) / (scores + 1.0).shape[-1]


@pytest.mark.parametrize("is_compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_size_follows_each_call(is_compiled):
    def ours(q, k):
        return attention(q, k, k, scale=1.0, soft_cap=9.0, score_mod=over_the_key_count)

    if is_compiled:
        ours = torch.compile(ours, backend="eager", fullgraph=True, dynamic=True)
    for keys in (5, 7, 5):
        q, k = torch.randn(2, 2, 3, 8), torch.randn(2, 2, keys, 8)
        scores = 9 * torch.tanh(q @ k.mT / 9) * torch.arange(keys) / keys
        torch.testing.assert_close(ours(q, k), scores.softmax(-1) @ k)


def test_the_shapes_and_types_of_results():
    seen = []

    def score_mod(graph, scores):
        heads = graph.neg(torch.ones(2, 1, 1, dtype=torch.int8))
        keys = graph.gen_index(scores, 3)
        results = scores, heads, heads * torch.ones(6), keys * 2**30, keys > 1, keys / 2
        seen.extend((list(result.shape), result.dtype) for result in results)
        return scores

    q, k = torch.randn(4, 2, 8, dtype=torch.bfloat16), torch.randn(6, 2, 8, dtype=torch.bfloat16)
    starts = [torch.tensor(sums, dtype=torch.int32) for sums in ([0, 1, 2, 4], [0, 2, 4, 6])]
    packed_attention(q, k, k, *starts, score_mod=score_mod)
    whole = [3, 2, 4, 6]
    assert seen == [
        (whole, torch.float32),
        ([2, 1, 1], torch.int32),
        ([2, 1, 6], torch.float32),
        (whole, torch.int64),
        (whole, torch.bool),
        (whole, torch.float32),
    ]


def test_an_index_of_a_tensor_of_lower_rank_names_the_scores_axis():
    """Sharding leaves an indexed axis whole, so it must know that these are the heads."""
    q, per_head = torch.randn(1, 2, 3, 8), torch.ones(2, 1, 1)
    record = Recorder(q, q, None)
    record.program(lambda graph, s: s + graph.gen_index(per_head, 0))
    assert (record.indexed_axes, record.integers) == ([1], [-3])
