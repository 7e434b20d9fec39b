"""Random layers around matmuls give the same results whether or not their epilogues pair."""

import random

import pytest
import torch

from hipdnn_py import Graph, ReductionMode, get_registry


class Layers:
    """Every value has `columns` elements for each of `batch` times `length` tokens."""

    def __init__(self, seed):
        self.random, self.graph, self.pack = random.Random(seed), Graph(), {}
        self.batch, self.length = self.random.choice([(1, 3), (2, 1), (2, 4), (3, 2), (2, 520)])
        self.heads, self.head_dim = self.random.choice([(1, 8), (2, 4), (3, 2), (2, 6), (4, 8)])
        self.columns = self.heads * self.head_dim
        self.rows = self.random.choice([[self.batch, self.length], [self.batch * self.length]])
        self.values = [self.input(*self.rows, self.columns)]
        steps = [self.projection, self.gate, self.halves, self.rope, self.rope, self.statistics]
        for step in self.random.choices(steps, k=self.random.randint(1, 4)):
            self.values.append(step())
        self.outputs = [value for value in self.values[1:-1] if self.random.random() < 0.2]
        self.outputs = list(dict.fromkeys([*self.outputs, self.values[-1]]))
        for output in self.outputs:
            output.set_output(True).set_data_type(torch.float64)

    def input(self, *dims):
        buffer = torch.randn(dims, dtype=torch.float64) / 3
        self.pack[tensor := self.graph.tensor_like(buffer)] = buffer
        return tensor

    def earlier(self):
        return self.random.choice(self.values)

    def projection(self, x=None, times=1):
        x, columns = self.earlier() if x is None else x, times * self.columns
        is_linear = self.random.random() < 0.5
        y = x @ (
            self.input(columns, self.columns).mT if is_linear else self.input(self.columns, columns)
        )
        for _ in range(self.random.randint(0, 2)):
            others = [
                self.input(columns),
                self.input(*self.rows, 1),
                self.graph.tanh(self.input(1)),
            ]
            y = self.random.choice([y * 0.5, self.graph.tanh(y), *(y + one for one in others)])
        if times == 1 and self.random.random() < 0.5:
            self.values.append(y)
        return y

    def gate(self):
        x = self.earlier()
        gate = self.graph.silu(self.projection(x))
        if self.random.random() < 0.3:
            self.values.append(self.projection(gate))
        return gate * self.projection(x) + self.earlier()

    def halves(self):
        y, half = self.projection(times=2), self.columns
        spans = self.random.choice(
            [(slice(half), slice(half, None)), (slice(1, None, 2), slice(0, None, 2))]
        )
        return self.graph.silu(y[..., spans[0]]) * y[..., spans[1]]

    def rope(self):
        x = self.projection() if self.random.random() < 0.8 else self.earlier()
        dims = [self.batch, self.length, self.heads]
        order = self.random.choice([[0, 1, 2, 3], [0, 2, 1, 3], [1, 0, 2, 3]])
        x = self.graph.transpose(self.graph.reshape(x, [*dims, self.head_dim]), order)
        table = [self.random.choice([1, dims[axis]]) for axis in order[:3]]
        angles = self.input(*table, self.head_dim // 2)
        if self.random.random() < 0.3:
            angles = angles * self.input(1)
        method = self.random.choice([self.graph.rope, self.graph.rope_backward])
        y = method(x, angles, interleaved=self.random.random() < 0.5)
        return self.graph.reshape(self.graph.transpose(y, order), [*self.rows, self.columns])

    def statistics(self):
        y, axes = self.projection(), list(range(len(self.rows)))
        modes = [ReductionMode.AVG, ReductionMode.MAX, ReductionMode.NORM2]
        total = self.graph.reduction(y, mode=self.random.choice(modes), axis=axes)
        return y - total * self.graph.reduction(y * y, mode=ReductionMode.AVG, axis=axes)

    def results(self):
        self.graph.build("cpu", "reference")
        pack = {tensor: one for tensor, one in self.pack.items() if tensor in self.graph.tensors}
        results = self.graph.execute(pack)
        return [results[output] for output in self.outputs]


@pytest.mark.sweep(4)
@pytest.mark.parametrize("first_seed", range(0, 200, 10))
def test_fusing_changes_no_result(monkeypatch, first_seed):
    for seed in range(first_seed, first_seed + 10):
        found = []
        for fuses in (False, True):
            monkeypatch.setattr(get_registry("reference"), "fuses", fuses)
            torch.manual_seed(seed)
            found.append(Layers(seed).results())
        torch.testing.assert_close(*found, rtol=1e-9, atol=1e-9, msg=f"seed {seed}")
