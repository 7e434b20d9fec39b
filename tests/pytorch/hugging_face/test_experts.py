"""Tiny mixtures of experts from Transformers, on our experts and on `eager`."""

import copy

import pytest
import torch

transformers = pytest.importorskip("transformers")

from hipdnn_py.ir.problems import GroupedMatmul  # noqa: E402
from hipdnn_py.pytorch import grouped, register_with_transformers  # noqa: E402
from tests.pytorch.compiler.architectures import (  # noqa: E402
    difference_from_eager,
    from_transformers,
)
from tests.support.memory import DEVICE  # noqa: E402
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


def test_a_choice_of_another_ranks_expert_adds_nothing():
    model = with_experts(from_transformers("gpt_oss")[0], "hipdnn")
    layer = next(one for one in model.modules() if hasattr(one, "_is_expert_parallel"))
    hidden = torch.randn(5, layer.hidden_size)
    chosen, weights = torch.tensor([[0, layer.num_experts]] * 5), torch.rand(5, 2)
    expected = layer(hidden, chosen[:, :1], weights[:, :1])
    layer._is_expert_parallel = True
    torch.testing.assert_close(layer(hidden, chosen, weights), expected)
