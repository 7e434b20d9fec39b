"""Options that contradict each other or their tensors are refused, with the cause."""

import pytest
import torch

from hipdnn_py import Tensor
from tests.support.harness import graph_of
from tests.support.memory import Ragged

Q, K = torch.zeros(2, 4, 10, 8), torch.zeros(2, 4, 20, 8)
PACKED = {"q": Q[:1], "k": K[:1], "v": K[:1]}


def int32(*dims):
    return torch.zeros(dims, dtype=torch.int32)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bias": torch.zeros(3, 1, 10, 20)}, "must broadcast to [2, 4, 10, 20]"),
        ({"bias": int32(10, 20)}, "bias has type INT32"),
        ({"attn_mask": torch.zeros(10, 20)}, "it needs BOOLEAN"),
        ({"block_mask": int32(1, 1, 2, 1).byte()}, "it needs [1, 1, 1, 1]"),
        ({"alibi_slopes": torch.zeros(3)}, "must broadcast to [2, 4]"),
        ({"sink_token": torch.zeros(4)}, "it needs [1, 4, 1, 1]"),
        ({"dropout": (1.5, 1, 2)}, "from 0 to 1"),
        ({"dropout": (float("nan"), 1, 2)}, "from 0 to 1"),
        ({"dropout_probability": 0.1}, "dropout needs seed"),
        ({"dropout": (0.1, torch.zeros(1), 2)}, "seed has type FLOAT"),
        ({"seed": 1}, "seed needs dropout_probability"),
        ({"dropout_mask": torch.zeros(1, 1, 10, 20)}, "dropout needs dropout_scale"),
        ({"dropout": (torch.zeros(1, 1, 1, 20), 2.0)}, "the scores' dims"),
        ({"padding_mask": True}, "padding_mask needs seq_len_q"),
        ({"seq_len_q": int32(3, 1, 1, 1)}, "it needs [2, 1, 1, 1]"),
        ({"max_total_seq_len_q": 19}, "there are 20 tokens"),
        ({"cu_seqlens_q": int32(3)}, "needs a batch size of 1"),
        (PACKED | {"cu_seqlens_q": int32(3), "cu_seqlens_kv": int32(4)}, "for 2 sequences"),
        ({"q": Ragged(Q, Q.shape, int32(3))}, "needs seq_len_q"),
        ({"q": Ragged(Q, Q.shape, int32(2)), "seq_len_q": int32(2, 1, 1, 1)}, "for 2 sequences"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_forward(options, cause):
    graph, _ = graph_of("sdpa", **{"q": Q, "k": K, "v": K} | options)
    assert cause in graph.set_io_data_type(torch.float32).validate().err_msg


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dbias": Tensor()}, "dbias needs bias"),
        ({"dsink_token": Tensor()}, "dsink_token needs sink_token"),
        ({"bias": int32(10, 20).bool(), "dbias": Tensor()}, "to have a gradient"),
        ({"bias": torch.zeros(10, 20), "dbias": torch.zeros(1, 20)}, "it needs [10, 20]"),
        ({"dstats": torch.zeros(2, 4, 10)}, "it needs [2, 4, 10, 1]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_backward(options, cause):
    graph, _ = graph_of("sdpa_backward", q=Q, k=K, v=K, o=Q, do=Q, stats=Q[..., :1], **options)
    assert cause in graph.set_io_data_type(torch.float32).validate().err_msg
