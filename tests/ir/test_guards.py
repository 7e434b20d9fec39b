"""A check leaves out the guards that others imply, and still passes exactly the same sizes."""

import itertools
import operator
import random

import pytest

from hipdnn_py.ir.sizes.implied import without_implied
from hipdnn_py.ir.sizes.variants import Variants

ARITHMETIC = (operator.add, operator.sub, operator.mul, lambda a, b: a // (b * b + 1))
COMPARISONS = (operator.lt, operator.ge, operator.eq)


def random_formula(chance, depth):
    if depth == 0:
        leaf = chance.choice(["a", "b", chance.randrange(1, 9)])
        return lambda sizes: sizes.get(leaf, leaf)
    op, left = chance.choice(ARITHMETIC), random_formula(chance, depth - 1)
    right = random_formula(chance, chance.randrange(depth))
    return lambda sizes: op(left(sizes), right(sizes))


@pytest.mark.parametrize("seed", range(20))
def test_a_variant_serves_only_sizes_that_decide_alike(seed):
    chance = random.Random(seed)
    questions = [
        (chance.choice(COMPARISONS), random_formula(chance, depth), chance.randrange(30))
        for depth in (0, 0, 1, 2, 2)
    ]

    def answers(sizes):
        return [bool(compare(formula(sizes), bound)) for compare, formula, bound in questions]

    variants = Variants(answers)
    for a, b in itertools.product(range(20), repeat=2):
        assert variants.at({"a": a, "b": b}) == answers({"a": a, "b": b})


def test_a_bound_on_each_size_spares_the_one_on_their_product():
    def decisions(sizes):
        a, b = sizes.values()
        return [bool(one) for one in (a >= 4, b >= 4, a <= 100, b <= 100, a * b < 2**31)]

    ranges = Variants(decisions).variant_at({"a": 5, "b": 7}).guards.ranges
    assert (len(ranges), len(without_implied(ranges))) == (3, 2)
