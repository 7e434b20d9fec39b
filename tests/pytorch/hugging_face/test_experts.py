"""Tiny mixtures of experts from Transformers, on our experts and on `eager`."""

import copy

import pytest
import torch

transformers = pytest.importorskip("transformers")

from hipdnn_py.ir.problems import GroupedMatmul  # noqa: E402
from hipdnn_py.pytorch import grouped, register_with_transformers  # noqa: E402
from hipdnn_py.pytorch.hugging_face.swiglu import weighted_swiglu  # noqa: E402
from tests.pytorch.compiler.architectures import (  # noqa: E402
    difference_from_eager,
    from_transformers,
)
from tests.support.memory import DEVICE, randn  # noqa: E402
from tests.support.model_sweep import compare, scenarios  # noqa: E402

pytestmark = pytest.mark.slow

# Plain SwiGLU; biases, transposed weights and a gate of its own; no gate; shared experts.
KINDS = ["mixtral", "gpt_oss", "nemotron_h", "qwen2_moe"]


def with_experts(model, name):
    register_with_transformers()
    model = copy.deepcopy(model)
    model.set_experts_implementation(name)
    return model


@pytest.mark.sweep(3)
@pytest.mark.parametrize("kind", KINDS)
def test_results_and_gradients(backend, kind):
    model, inputs = from_transformers(kind)
    model, inputs = model.to(DEVICE), {name: one.to(DEVICE) for name, one in inputs.items()}
    ours, eager = with_experts(model, "hipdnn"), with_experts(model, "eager")
    for scenario in (scenarios.forward, scenarios.backward):
        assert not compare.difference(scenario(ours, inputs), scenario(eager, inputs))
    assert grouped.built.cache_info().misses > 2


def test_a_compiled_model_has_our_grouped_matmuls():
    model, inputs = from_transformers("mixtral")
    fault, watched = difference_from_eager(with_experts(model, "hipdnn"), inputs)
    assert not fault and any(isinstance(one.problem, GroupedMatmul) for one in watched.groups)


def first_experts(kind, name):
    model = with_experts(from_transformers(kind)[0], name)
    return next(one for one in model.modules() if hasattr(one, "_is_expert_parallel"))


def test_second_derivatives():
    found = []
    for name in ("hipdnn", "eager"):
        torch.manual_seed(0)
        layer = first_experts("mixtral", name)
        for weight in layer.parameters():
            torch.nn.init.normal_(weight, std=0.2)
        leaves = [torch.randn(5, width, requires_grad=True) for width in (layer.hidden_dim, 2)]
        result = layer(leaves[0], torch.tensor([[1, 0]] * 5), leaves[1])
        gradients = torch.autograd.grad(result.square().sum(), leaves, create_graph=True)
        found.append(torch.autograd.grad(sum(one.sum() for one in gradients), leaves))
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("width", [16, 13])
def test_the_fused_gate(backend, width):
    projected, weights = randn(7, 2 * width).requires_grad_(), randn(7, 1, dtype=torch.float32)
    leaves, dresult = (projected, weights.requires_grad_()), randn(7, width)
    gate, up = projected.double().chunk(2, 1)
    found, expected = weighted_swiglu(*leaves), (gate * gate.sigmoid() * up * weights).bfloat16()
    found, expected = ([y, *torch.autograd.grad(y, leaves, dresult)] for y in (found, expected))
    torch.testing.assert_close(found[:2], expected[:2])
    torch.testing.assert_close(found[2], expected[2], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("kind", ["gpt_oss", "mixtral"])
def test_a_choice_of_another_ranks_expert_adds_nothing(kind):
    layer = first_experts(kind, "hipdnn")
    hidden = torch.randn(5, layer.config.hidden_size)
    chosen, weights = torch.tensor([[0, layer.num_experts]] * 5), torch.rand(5, 2)
    expected = layer(hidden, chosen[:, :1], weights[:, :1])
    layer._is_expert_parallel = True
    torch.testing.assert_close(layer(hidden, chosen, weights), expected)
