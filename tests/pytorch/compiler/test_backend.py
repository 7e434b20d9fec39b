"""Finding the backend, its modes and options, `explain`, and what it fuses in whole models."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from hipdnn_py.ir.problems import Contraction
from hipdnn_py.pytorch import explain
from tests.pytorch.compiler.watching import Watched, assert_as_eager, randn
from tests.support.memory import DEVICE
from tests.support.paths import ROOT
from tests.support.processes import python

pytestmark = pytest.mark.slow

_USES_IT = "print(torch.compile(lambda x: x + 1, backend='hipdnn')(torch.ones(1)).item())"


@pytest.mark.parametrize(
    "before",
    [
        "pass",
        "import importlib.metadata as m; m.entry_points = lambda **_: m.EntryPoints(); "
        "import hipdnn_py.pytorch",
    ],
    ids=["by its entry point", "by an import"],
)
def test_pytorch_finds_it(before):
    result = python("-c", f"import torch; {before}; {_USES_IT}")
    assert result.stdout.split() == ["2.0"], result.stderr


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mode": "fastest"}, "the mode is 'fastest'"),
        ({"options": {"triton.cudagraphs": True}}, "no option 'triton.cudagraphs'"),
        ({"options": {"backend": "other"}}, "no backend 'other'"),
        ({"options": {"backend": "reference", "tier": "hopper"}}, "no tier 'hopper'"),
    ],
)
def test_what_it_does_not_know_is_refused(keywords, message):
    with pytest.raises(Exception, match=message):
        torch.compile(torch.sin, backend="hipdnn", **keywords)(randn(3))


@pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune-no-cudagraphs"])
def test_modes(cache, mode):
    model = nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16), nn.ReLU()).to(DEVICE)
    compiled = torch.compile(ours := copy.deepcopy(model), backend="hipdnn", mode=mode)
    for _ in range(4):  # A warm-up, the capture, and replays.
        x = randn(8, 16)
        for one in (model, compiled):
            one.zero_grad()
            one(x).square().sum().backward()
        torch.testing.assert_close(ours[0].weight.grad, model[0].weight.grad, rtol=0, atol=1e-4)
    torch.testing.assert_close(ours.state_dict(), model.state_dict())


@pytest.mark.gpu
def test_reduce_overhead_replays_a_cuda_graph():
    compiled = torch.compile(nn.Linear(16, 16).cuda(), backend="hipdnn", mode="reduce-overhead")
    x = randn(8, 16)
    with torch.no_grad():
        for _ in range(3):
            compiled(x)
        with torch.profiler.profile() as profile:
            compiled(x)
    assert "cudaGraphLaunch" in {event.name for event in profile.events()}


def test_explain(fusing, capsys):
    layer, x = nn.Linear(8, 8).to(DEVICE), randn(4, 8)

    def model(x, scale):
        return (functional.gelu(layer(x)) * scale).cumsum(0)

    with torch.no_grad():
        report = explain(model, x, scale=2)
    assert report.launches == 1
    assert report.left_out == [("aten.cumsum.default", "we have no such op")]
    assert capsys.readouterr().out == f"{report}\n" and "after: add, gelu, mul" in str(report)

    report = explain(model, x, scale=2)
    assert report.launches > 1 and "Backward graph" in str(report) and layer.weight.grad is None


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.down = nn.LayerNorm(32), nn.Linear(64, 32)
        self.gate, self.up = nn.Linear(32, 64, bias=False), nn.Linear(32, 64, bias=False)

    def forward(self, x):
        normed = self.norm(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


def test_a_gated_block_is_three_launches(fusing):
    model = nn.Sequential(Block(), Block()).to(DEVICE)
    with torch.no_grad():
        assert len(assert_as_eager(model, randn(2, 9, 32)).groups) == 6
    forward = assert_as_eager(model, randn(2, 9, 32, grad=True)).builds[0]
    assert len(forward.schedule.groups) == 6


def test_no_kernel_reads_every_earlier_layers_result(fusing):
    """Under autocast the residuals' sum is wider than a matmul's result, so it is no epilogue."""
    model = nn.Sequential(*(Block() for _ in range(5))).to(DEVICE)
    watched = Watched(model)
    with torch.no_grad(), torch.autocast(DEVICE, torch.bfloat16):
        watched(randn(2, 9, 32))
    tensors = watched.builds[0].schedule.tensors
    for group in watched.groups:
        if not isinstance(group.problem, Contraction):
            assert sum(tensors[uid].dims[:2] == (2, 9) for uid in group.inputs) <= 2


@pytest.mark.sweep(0)
def test_training_follows_eagers_loss_curve():
    """A small Llama learns the text of our README for 200 steps."""
    transformers = pytest.importorskip("transformers")
    text = torch.tensor([*(ROOT / "README.md").read_bytes()], device=DEVICE)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    config = transformers.LlamaConfig(
        vocab_size=256, num_hidden_layers=2, num_key_value_heads=2, **sizes
    )
    model = transformers.LlamaForCausalLM(config).to(DEVICE)

    def curve(function):
        optimizer, losses = torch.optim.AdamW(function.parameters(), 2e-3), []
        torch.manual_seed(0)
        for starts in torch.randint(len(text) - 48, (200, 8, 1), device=DEVICE):
            tokens = text[starts + torch.arange(48, device=DEVICE)]
            optimizer.zero_grad()
            (loss := function(tokens, labels=tokens, use_cache=False).loss).backward()
            optimizer.step()
            losses.append(loss.item())
        return torch.tensor(losses)

    ours, eager = curve(torch.compile(copy.deepcopy(model), backend="hipdnn")), curve(model)
    print(
        f"from {eager[0]:.3f} to {eager[-1]:.3f}; ours differs by {(ours - eager).abs().max():.1e}"
    )
    assert eager[-1] < eager[0] / 2
    torch.testing.assert_close(ours, eager, rtol=0, atol=0.01)
