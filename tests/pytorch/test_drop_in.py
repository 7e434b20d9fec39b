"""What PyTorch's own attention works with, and so ours must too."""

import io
from unittest import mock

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils import flop_counter

from hipdnn_py import ErrorCode, HipdnnError
from hipdnn_py.pytorch import activate, plans
from hipdnn_py.pytorch import scaled_dot_product_attention as attention
from tests.pytorch.test_attention import FP32, leaves, with_gradients
from tests.support.memory import DEVICE, randn
from tests.support.processes import python

stock = functional.scaled_dot_product_attention


@pytest.mark.parametrize("axes", [(0, 0, 0, 0), (2, None, None, None), (None, 1, None, 2)], ids=str)
@pytest.mark.parametrize("batch", [(2, 4), (4,)], ids=str)
def test_vmap(axes, batch):
    dims = (*batch, 5, 8), (*batch, 7, 8), (*batch, 7, 8), (5, 7)
    inputs = leaves(
        *(d if at is None else (*d[:at], 3, *d[at:]) for d, at in zip(dims, axes, strict=True))
    )

    def looped(*tensors):
        pairs = list(zip(tensors, axes, strict=True))
        each = ([t if at is None else t.select(at, index) for t, at in pairs] for index in range(3))
        return torch.stack([stock(*one) for one in each])

    found = with_gradients(torch.vmap(attention, axes), inputs)
    torch.testing.assert_close(found, with_gradients(looped, inputs))


def test_dropout_follows_vmaps_randomness():
    q = randn(1, 2, 9, 8, dtype=FP32).expand(2, -1, -1, -1, -1)
    for randomness in ("same", "different"):
        o = torch.vmap(lambda q: attention(q, q, q, dropout_p=0.5), randomness=randomness)(q)
        assert torch.equal(o[0], o[1]) == (randomness == "same")


@pytest.mark.parametrize("is_causal", [False, True])
def test_jagged_tensors(is_causal):
    def jagged(values, offsets):
        return torch.nested.nested_tensor_from_jagged(values, offsets).transpose(1, 2)

    def ours(q, k, v):
        of_queries, of_keys = torch.tensor([[0, 3, 9], [0, 5, 7]], device=DEVICE).unbind()
        query = jagged(q, of_queries)
        o = attention(query, jagged(k, of_keys), jagged(v, of_keys), is_causal=is_causal)
        return (o + query).transpose(1, 2).values()

    def theirs(*qkv):
        q, k, v = (tensor.transpose(0, 1) for tensor in qkv)
        parts = zip(q.split([3, 6], 1), k.split([5, 2], 1), v.split([5, 2], 1), strict=True)
        return (torch.cat([stock(*one, is_causal=is_causal) for one in parts], 1) + q).transpose(
            0, 1
        )

    inputs = leaves((9, 2, 8), (7, 2, 8), (7, 2, 8))
    torch.testing.assert_close(with_gradients(ours, inputs), with_gradients(theirs, inputs))


class Layer(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.options = options

    def forward(self, x):
        return attention(x, x, 2 * x, is_causal=True, **self.options)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("options", [{}, {"soft_cap": 2.0, "scale": 0.5}], ids=str)
def test_jit_trace(options):
    layer, file = Layer(**options), io.BytesIO()
    torch.jit.save(torch.jit.trace(layer, randn(2, 2, 5, 8, dtype=FP32)), file)
    loaded, inputs = torch.jit.load(io.BytesIO(file.getvalue())), leaves((3, 2, 9, 8))
    torch.testing.assert_close(with_gradients(loaded, inputs), with_gradients(layer, inputs))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"soft_cap": 2.0, "scale": 0.5}], ids=str)
def test_export_save(options):
    layer, file, x = Layer(**options), io.BytesIO(), randn(2, 2, 5, 8, dtype=FP32)
    torch.export.save(torch.export.export(layer, (x,)), file)
    torch.testing.assert_close(
        torch.export.load(io.BytesIO(file.getvalue())).module()(-x), layer(-x)
    )


def test_a_scale_in_a_tensor():
    q, scale = randn(1, 2, 5, 8, dtype=FP32), torch.tensor(0.3)
    torch.testing.assert_close(attention(q, q, q, scale=scale), stock(q, q, q, scale=scale))


def test_flops_are_counted_as_for_pytorchs_kernels():
    dims = (2, 4, 5, 8), (2, 4, 7, 8), (2, 4, 7, 16)
    with flop_counter.FlopCounterMode(display=False) as counter:
        o = attention(*leaves(*dims))
        assert (forward := counter.get_total_flops()) == flop_counter.sdpa_flop_count(*dims)
        o.sum().backward()
    assert counter.get_total_flops() == forward + flop_counter.sdpa_backward_flop_count(
        o.shape, *dims
    )


@pytest.fixture
def plans_run():
    with mock.patch.object(plans, "family", side_effect=plans.family) as spy:
        yield lambda: spy.call_count


@pytest.mark.parametrize("is_training", [True, False])
def test_activate_reaches_multihead_attention(plans_run, is_training):
    layer = nn.MultiheadAttention(16, 2, batch_first=True, device=DEVICE).train(is_training)
    x, padding = randn(2, 5, 16, dtype=FP32), torch.arange(10, device=DEVICE).view(2, 5) > 7

    def run():
        with torch.inference_mode(not is_training):
            y = layer(x, x, x, key_padding_mask=padding, need_weights=False)[0]
        return torch.autograd.grad(y.square().sum(), [*layer.parameters()]) if is_training else y

    expected = run()
    with activate():
        torch.testing.assert_close(run(), expected)
    assert plans_run() == 1 + is_training
    run()
    assert plans_run() == 1 + is_training
    assert torch.backends.mha.get_fastpath_enabled()


def test_activations_nest_and_leave_to_pytorch_what_we_refuse(plans_run):
    q, mask = randn(1, 2, 5, 8, dtype=FP32), randn(5, 5, dtype=FP32)
    switch = activate()
    try:
        with activate():
            pass
        stock(q, q, q, mask)
        assert plans_run() == 1
        with mock.patch.object(
            plans, "forward", side_effect=HipdnnError(ErrorCode.GRAPH_NOT_SUPPORTED, "no kernel")
        ):
            expected = stock(q, q, q, mask)
        with pytest.raises(RuntimeError, match="same dtype"):
            stock(q, q.double(), q)
    finally:
        switch.remove()
    torch.testing.assert_close(stock(q, q, q, mask), expected, rtol=0, atol=0)
    assert plans_run() == 1


@pytest.mark.slow
def test_importing_leaves_triton_alone():
    """A program may then still turn on Triton's interpreter."""
    run = python("-c", "import sys, hipdnn_py.flash_attn; assert 'triton' not in sys.modules")
    assert run.returncode == 0, run.stderr
