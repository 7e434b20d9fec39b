"""`linear_cross_entropy` against a linear layer followed by PyTorch's loss."""

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import linear_cross_entropy
from hipdnn_py.pytorch.linear_loss import graphs
from tests.support.attention_oracle import assert_as_good_as_plain
from tests.support.memory import DEVICE, randn

CLASSES = 40


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """Both passes then take several chunks, of which the last is short."""
    monkeypatch.setattr(graphs, "CHUNK_BYTES", 800)


def operands(dtype=torch.float32, tokens=(3, 8)):
    x, matrix, bias = (randn(*dims, dtype=dtype) for dims in ((*tokens, 16), (CLASSES, 16), [40]))
    target = torch.randint(CLASSES, tokens, device=DEVICE)
    target.view(-1)[::5] = -100
    return [x, matrix / 4, bias], target


def ours(x, matrix, bias, target, **options):
    return linear_cross_entropy(x, matrix, target, linear_bias=bias, **options)


def theirs(x, matrix, bias, target, weight=None, **options):
    logits = functional.linear(x, matrix, bias).flatten(0, -2)
    weight = None if weight is None else weight.to(logits.dtype)
    loss = functional.cross_entropy(logits, target.flatten(), weight, **options)
    return loss.view(target.shape) if loss.dim() else loss


def with_gradients(function, inputs, target, **options):
    leaves = [one.detach().requires_grad_() for one in inputs]
    loss = function(*leaves, target, **options)
    weights = torch.arange(1, loss.numel() + 1, device=DEVICE).view(loss.shape).to(loss.dtype)
    return [loss.detach(), *torch.autograd.grad(loss, leaves, weights)]


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64], ids=str)
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("smoothing", [0.0, 0.25])
@pytest.mark.parametrize("has_weights", [False, True])
def test_the_loss_and_its_gradients(backend, dtype, reduction, smoothing, has_weights):
    inputs, target = operands(dtype)
    options = {"reduction": reduction, "label_smoothing": smoothing}
    options["weight"] = randn(CLASSES).abs().float() if has_weights else None
    found, plain = (with_gradients(one, inputs, target, **options) for one in (ours, theirs))
    exact = with_gradients(theirs, [one.double() for one in inputs], target, **options)
    for number, results in enumerate(zip(found, plain, exact, strict=True)):
        assert results[0].shape == results[2].shape
        assert_as_good_as_plain(f"result {number}", *results)


@pytest.mark.parametrize("varied", [0, 1])
def test_a_frozen_operand_and_no_bias(varied):
    inputs, target = operands()
    leaf = inputs[varied].requires_grad_()
    found, expected = (
        torch.autograd.grad(one(*inputs[:2], None, target), leaf) for one in (ours, theirs)
    )
    torch.testing.assert_close(found, expected)


def test_a_bias_of_minus_infinity_hides_whole_chunks():
    inputs, target = operands()
    inputs[2][10:], target = -torch.inf, target.clamp(max=9)
    found, expected = (with_gradients(one, inputs, target) for one in (ours, theirs))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("bad", [-1, CLASSES, 2**32 + 1])
def test_a_bad_target_gives_nan(bad):
    inputs, target = operands()
    target[0, 1] = bad
    loss, _, dmatrix, _ = with_gradients(ours, inputs, target)
    assert loss.isnan() and dmatrix.isnan().all()


@pytest.mark.parametrize("tokens", [(0,), (1,)], ids=["no token", "all ignored"])
def test_a_mean_of_nothing_is_nan_with_no_gradient(tokens):
    loss, *gradients = with_gradients(ours, *operands(tokens=tokens))
    assert loss.isnan() and not any(one.any() for one in gradients)


def test_a_loss_may_be_scaled_in_place_and_differentiated_twice():
    inputs, target = operands()
    leaves = [one.requires_grad_() for one in inputs]
    loss, expected = ours(*leaves, target), theirs(*leaves, target) / 3
    loss /= 3
    first, second = (torch.autograd.grad(loss, leaves, retain_graph=True) for _ in range(2))
    torch.testing.assert_close([first, second], [torch.autograd.grad(expected, leaves)] * 2)


def test_checkpointing_and_no_grad_give_the_same():
    inputs, target = operands()
    found = with_gradients(lambda *t: checkpoint(ours, *t, use_reentrant=False), inputs, target)
    torch.testing.assert_close(found, with_gradients(theirs, inputs, target))
    torch.testing.assert_close(found[0], ours(*inputs, target))


def test_many_chunks_do_not_pile_up_roundings():
    inputs, target = operands(torch.bfloat16, tokens=(40, 16))
    found, plain = (with_gradients(one, inputs, target)[2] for one in (ours, theirs))
    exact = with_gradients(theirs, [one.double() for one in inputs], target)[2]
    assert_as_good_as_plain("the matrix's gradient", found, plain, exact)


def test_autocast():
    inputs, target = operands()
    with torch.autocast(DEVICE, torch.bfloat16):
        found = with_gradients(ours, inputs, target)
    rounded = [inputs[0].bfloat16(), inputs[1].bfloat16(), inputs[2]]
    torch.testing.assert_close(
        found, [one.float() for one in with_gradients(ours, rounded, target)]
    )


@pytest.mark.slow
def test_it_compiles_whole():
    inputs, target = operands()
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True, dynamic=True)
    found, expected = (with_gradients(one, inputs, target) for one in (compiled, theirs))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reduction": "max"}, "reduction is 'max'"),
        ({"label_smoothing": 2}, "label_smoothing is 2"),
        ({"target": torch.zeros(3, 8)}, "target is torch.float32"),
        ({"target": torch.zeros(8, 3).long()}, r"target has dims \[8, 3\]; it needs \[3, 8\]"),
        ({"linear_weight": torch.zeros(40, 8)}, r"it needs \[40, 16\]"),
        ({"linear_weight": torch.zeros(40, 16).half()}, "one float type"),
        ({"linear_bias": torch.zeros(1)}, r"linear_bias has dims \[1\]"),
        ({"weight": torch.ones(40, requires_grad=True)}, "class weights get none"),
    ],
)
def test_what_is_refused(change, cause):
    given = {"input": torch.zeros(3, 8, 16), "linear_weight": torch.zeros(40, 16)}
    with pytest.raises(HipdnnError, match=cause):
        linear_cross_entropy(**{**given, "target": torch.zeros(3, 8).long(), **change})
