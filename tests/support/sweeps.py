"""Picks the seeded sample of each sweep that runs without `--sweeps`."""

import collections
import random

import pytest


def in_sweeps(*values):
    """A case that runs only with `--sweeps`."""
    return pytest.param(*values, marks=pytest.mark.sweep(0))


def tier_of(item):
    """The tier or the backend that a test's fixture gives it, if any."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    names = {"tier", "triton_tier", "backend"} & {*item.fixturenames}
    return next((parameters[name] for name in sorted(names) if name in parameters), None)


def outside_the_samples(items):
    sweeps = collections.defaultdict(list)
    for item in items:
        if marker := item.get_closest_marker("sweep"):
            sweeps[item.function, tier_of(item), marker.args].append(item)
    outside = set()
    for (_, _, arguments), cases in sweeps.items():
        outside |= {*cases} - {*_sample(cases, *arguments)}
    return outside


def _sample(cases, count=None):
    """`count` cases, or else as many as it takes for each value of each parameter to occur.

    Each is the first, in a seeded order, of those that bring the most values not yet seen.
    """
    values = {case: _values_of(case) for case in random.Random(0).sample(cases, len(cases))}
    unseen, sample = set().union(*values.values()), []
    while unseen if count is None else len(sample) < min(count, len(cases)):
        sample.append(max(values, key=lambda case: len(values[case] & unseen)))
        unseen -= values.pop(sample[-1])
    return sample


def _values_of(case):
    """Its row of each `parametrize`, by identity, since rows need not be hashable."""
    rows = set()
    for marker in case.iter_markers("parametrize"):
        names = marker.args[0]
        names = [names] if isinstance(names, str) else names
        rows.add(tuple((name, id(case.callspec.params[name])) for name in names))
    return rows
