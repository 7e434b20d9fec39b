"""Random graphs of every kind of node but attention, against float64."""

import math
import random

import pytest
import torch

from hipdnn_py import HipdnnError, ReductionMode
from tests.support import narrow
from tests.support.harness import Tier
from tests.support.twin import Twin

SIZES = (1, 2, 3, 8, 16, 24, 33, 40)
FLOATS = (torch.bfloat16, torch.bfloat16, torch.float16, torch.float32)
UNARY = ("abs", "neg", "relu", "sigmoid", "sin", "swish", "tanh", "gelu", "identity")
BINARY = ("add", "sub", "mul", "max", "add_square", "cmp_gt")
MODES = [ReductionMode[name] for name in ("ADD", "MIN", "MAX", "AMAX", "AVG", "NORM1", "NORM2")]


class RandomGraph:
    def __init__(self, seed, most_nodes=10):
        torch.manual_seed(seed)
        self.random, self.twin = random.Random(seed), Twin()
        self.pairs = [self.input(self.first_dims())]
        kinds, made = self.kinds(), []
        for _ in range(self.random.randint(2, most_nodes)):
            pair = self.random.choice(kinds)(self.random.choice(self.pairs[-3:]))
            if pair.value.abs().max() > 1000:  # Keeps float16 finite.
                pair = self.twin.op("tanh", pair)
            made.append(pair)
            self.pairs.append(pair)
        for pair in made:
            if pair is made[-1] or self.random.random() < 0.3:
                self.twin.output(pair)

    def first_dims(self):
        return self.random.choices(SIZES, k=self.random.choice((2, 2, 3)))

    def kinds(self):
        return [self.pointwise] * 4 + [self.matmul] * 2 + [self.view, self.reduce, self.scaled]

    def input(self, dims):
        order = (
            self.random.sample(range(len(dims)), len(dims)) if self.random.random() < 0.4 else None
        )
        gap, shift = self.random.choice([(0, 0)] * 4 + [(8, 0), (3, 1)])
        return self.twin.input(dims, self.random.choice(FLOATS), order=order, gap=gap, shift=shift)

    def existing_or_new(self, fits, dims):
        found = [pair for pair in self.pairs if fits(pair.dims)]
        return (
            self.random.choice(found) if found and self.random.random() < 0.6 else self.input(dims)
        )

    def beside(self, x):
        def broadcasts(dims):
            return all(
                1 in sizes or len(set(sizes)) == 1
                for sizes in zip(dims[::-1], x.dims[::-1], strict=False)
            )

        dims = [self.random.choice((size, size, 1)) for size in x.dims]
        return self.existing_or_new(broadcasts, dims[self.random.randrange(len(dims)) :])

    def pointwise(self, x):
        op, dtype = self.twin.op, self.random.choice((*FLOATS, torch.float32))
        match self.random.randrange(6):
            case 0 | 1:
                return op(self.random.choice(UNARY), x, dtype=dtype)
            case 2:
                return op("mul", x, self.random.uniform(-2, 2), dtype=dtype)
            case 3:
                mask = op("cmp_gt", self.twin.index(x, self.random.randrange(len(x.dims))), 1)
                return op("binary_select", x, self.beside(x), mask, dtype=dtype)
        return op(self.random.choice(BINARY), *self.random.sample([x, self.beside(x)], 2))

    def matmul(self, x):
        if len(x.dims) < 2:
            return self.pointwise(x)
        *batch, rows, columns = x.dims
        batch = [
            self.random.choice((size, 1)) if size > 1 else self.random.choice((1, 2))
            for size in batch
        ]
        size, dtype = self.random.choice(SIZES), self.random.choice((torch.bfloat16, torch.float32))
        if self.random.random() < 0.3:
            return self.twin.matmul(self.operand([*batch, size, rows]), x, dtype)
        return self.twin.matmul(x, self.operand([*batch, columns, size]), dtype)

    def operand(self, dims):
        pair = self.existing_or_new(lambda found: found == dims, dims)
        return self.random.choice((self.scaled, self.relu, *[lambda x: x] * 2))(pair)

    def relu(self, x):
        return self.twin.op("relu", x)

    def view(self, x):
        dims, rank = x.dims, len(x.dims)
        match self.random.randrange(3):
            case 0:
                return self.twin.view("transpose", x, self.random.sample(range(rank), rank))
            case 1:
                starts = [self.random.randrange(min(size, 3)) for size in dims]
                return self.twin.view(
                    "slice", x, [slice(s, None, self.random.choice((1, 1, 2))) for s in starts]
                )
        count = math.prod(dims)
        return self.twin.view(
            "reshape", x, [self.random.choice([n for n in SIZES if count % n == 0]), -1]
        )

    def reduce(self, x):
        long = [axis for axis, size in enumerate(x.dims) if size > 1]
        if not long:
            return self.pointwise(x)
        axes = sorted(self.random.sample(long, self.random.randint(1, len(long))))
        return self.twin.reduce(x, self.random.choice(MODES), axes)

    def scaled(self, x):
        """Quantizing jumps, so it needs an input that is known exactly."""
        x = self.input(x.dims) if x.bound.any() else x
        axis, size = self.random.randrange(len(x.dims)), self.random.choice((2, 6, 16, 32))
        types = self.random.choice([(narrow.FP4,), (narrow.E4M3,), (narrow.FP4, narrow.E4M3)])
        block = [size, *[1] * (len(x.dims) - 1 - axis)]
        return self.twin.dequantize(*self.twin.quantize(x, axis, size, *types), block)


class RandomViews(RandomGraph):
    """Mostly maps between reshapes and transposes, which fusion moves."""

    def first_dims(self):
        return self.random.choices((2, 3, 8, 16), k=3)

    def kinds(self):
        return (
            [self.pointwise] * 4 + [self.view] * 3 + [self.split] * 2 + [self.matmul, self.reduce]
        )

    def split(self, x):
        *outer, last = x.dims
        return self.twin.view("reshape", x, [*outer[-2:-1], -1, math.gcd(last, 4)])


class RandomRows(RandomGraph):
    """Mostly reductions over the same axes or over all the others, and maps of their results."""

    def first_dims(self):
        dims = self.random.choices(SIZES[1:], k=3)
        self.axes = self.random.choice(([2], [2], [1, 2], [0], [0, 2], [1]))
        return dims

    def kinds(self):
        return [self.pointwise] * 2 + [self.along_rows] * 3 + [self.across_rows, self.with_a_total]

    def whole(self):
        return self.random.choice([pair for pair in self.pairs if pair.dims == self.pairs[0].dims])

    def along_rows(self, _):
        total = self.twin.reduce(self.whole(), self.random.choice(MODES), self.axes)
        self.pairs.append(total)
        return self.with_a_total(total)

    def across_rows(self, _):
        others = [axis for axis in range(3) if axis not in self.axes]
        return self.twin.reduce(self.whole(), ReductionMode.ADD, others)

    def with_a_total(self, x):
        return self.twin.op(self.random.choice(("sub", "mul", "max")), self.whole(), x)


@pytest.mark.sweep(3)
@pytest.mark.parametrize("kind", [RandomViews, RandomRows])
@pytest.mark.parametrize("seed", range(40))
def test_random_views_and_rows(triton_tier, kind, seed):
    kind(seed).twin.check(triton_tier)


@pytest.mark.sweep(16)
@pytest.mark.parametrize("seed", range(80))
def test_random_graph(tier, seed):
    RandomGraph(seed).twin.check(tier)


@pytest.mark.sweep(3)
@pytest.mark.parametrize("kind", [RandomGraph, RandomViews, RandomRows])
@pytest.mark.parametrize("seed", range(0, 300, 30))
def test_larger_graphs_that_overwrite_an_input_are_right_or_refused(kind, seed, fusing):
    """On the reference, since what this tries is the grouping and the workspace."""
    for number in range(seed, seed + 30):
        drawn = kind(number, most_nodes=40 if kind is RandomGraph else 20)
        twin, result = drawn.twin, drawn.pairs[-1]
        twin.check(Tier("reference"))
        alike = [
            t for t in twin.pack if (t.dim, t.data_type) == (result.dims, result.tensor.data_type)
        ]
        if alike:
            twin.output(result, twin.pack[drawn.random.choice(alike)])
            try:
                twin.check(Tier("reference"))
            except HipdnnError as refusal:
                assert "overlap in memory" in refusal.err_msg
