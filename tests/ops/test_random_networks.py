"""Random graphs of norms, gathers, samples and views, with gradients: fused beside unfused."""

import random

import pytest
import torch

from hipdnn_py import Graph, ReductionMode, get_registry
from tests.support.harness import Tier
from tests.support.memory import DEVICE


class RandomNetwork:
    """Each of its steps takes a tensor of rank 3, and gives another."""

    def __init__(self, seed):
        torch.manual_seed(seed)
        self.random, self.graph = random.Random(seed), Graph(io_data_type=torch.float64)
        self.pack, self.floats = {}, []
        values = [self.input(self.random.choices((2, 4, 6), k=3))]
        steps = (self.norm, self.softmax, self.sample, self.index, self.view, self.view, self.mix)
        for _ in range(self.random.randint(2, 9)):
            x = self.random.choice(values[-3:])
            alike = self.random.choice([one for one in values if one.shape == x.shape])
            values.append(self.random.choice(steps)(x, alike, self.random.randrange(3)))
        outputs = [values[-1], *(one for one in values[1:-1] if self.random.random() < 0.2)]
        outputs += self.graph.gradients(values[-1], list(self.floats), self.input(values[-1].shape))
        for output in outputs:
            output.set_output(True)

    def input(self, dims, index_limit=None):
        values = torch.randint(index_limit, dims) if index_limit else torch.randn(dims).double()
        order = self.random.sample(range(len(dims)), len(dims))
        buffer = torch.empty_permuted(dims, order, dtype=values.dtype, device=DEVICE).copy_(values)
        tensor = self.graph.tensor_like(buffer)
        self.pack[tensor] = buffer
        if not index_limit:
            self.floats.append(tensor)
        return tensor

    def norm(self, x, _, kind):
        if kind == 0:
            return self.graph.layernorm(x, self.input(x.shape[2:]), epsilon=0.1)[0]
        if kind == 1:
            return self.graph.rmsnorm(x, self.input(x.shape[2:]), epsilon=0.1)[0]
        groups = 2 - x.shape[1] % 2
        return self.graph.groupnorm(x, self.input(x.shape[1:2]), groups=groups, epsilon=0.1)[0]

    def softmax(self, x, _, axis):
        if self.random.random() < 0.6:
            return self.graph.log_softmax(x, axis)
        losses = self.graph.cross_entropy(x, self.input(x.shape[:2], x.shape[2]), reduction="none")
        return x + self.graph.reshape(losses, [*x.shape[:2], 1])

    def sample(self, x, alike, axis):
        match self.random.randrange(4):
            case 0:
                return self.graph.concatenate([x, alike], axis)
            case 1:
                return self.graph.avg_pool(x, [2], stride=1, padding=1)
            case 2 if x.shape[2] % 2 == 0:
                return self.graph.rope(x, self.input([x.shape[2] // 2]), interleaved=axis == 0)
        return self.graph.pad(x, [axis, 0], [1, 2], value=0.5)

    def index(self, x, alike, axis):
        indices = self.input(x.shape, x.shape[axis])
        if self.random.random() < 0.5:
            return self.graph.gather(x, indices, axis)
        return self.graph.scatter_add(x, indices, alike, axis, is_deterministic=axis == 0)

    def view(self, x, _, kind):
        if kind == 0:
            return self.graph.transpose(x, self.random.sample(range(3), 3))
        if kind == 1:
            return self.graph.reshape(x, self.random.sample(x.shape, 3))
        return self.graph.slice(x, [slice(None, None, self.random.choice((1, 2))) for _ in x.shape])

    def mix(self, x, alike, axis):
        if self.random.random() < 0.5:
            return self.graph.tanh(x @ self.input([x.shape[2], 4]))
        return x * self.graph.reduction(alike, mode=ReductionMode.AVG, axis=axis)

    def results(self, tier):
        tier.build(self.graph)
        pack = {tensor: self.pack[tensor] for tensor in self.graph.tensors if tensor in self.pack}
        return {tensor.name: buffer for tensor, buffer in self.graph.execute(pack).items()}


@pytest.mark.sweep(4)
@pytest.mark.parametrize("seed", range(40))
def test_fusing_changes_no_result(tier, seed, monkeypatch):
    expected = RandomNetwork(seed).results(Tier("reference"))
    monkeypatch.setattr(get_registry("reference"), "fuses", True)
    torch.testing.assert_close(RandomNetwork(seed).results(tier), expected)
