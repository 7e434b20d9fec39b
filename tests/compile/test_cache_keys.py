"""Triton's key for a kernel is the same in every process, so that its cache on disk works."""

import collections
import importlib
import pkgutil

import pytest

triton = pytest.importorskip("triton")
pytestmark = [pytest.mark.compile, pytest.mark.oldest_triton]

import hipdnn_triton  # noqa: E402


def _constants_of_each_function():
    """For each name that a function or its callees read, the value in each module that has it."""
    found = {}
    for module in pkgutil.walk_packages(hipdnn_triton.__path__, "hipdnn_triton."):
        for function in vars(importlib.import_module(module.name)).values():
            if isinstance(function, triton.JITFunction):
                function.cache_key  # noqa: B018 (Hashing finds the constants.)
                constants = collections.defaultdict(dict)
                for (name, _), (value, scope) in function.used_global_vals.items():
                    if isinstance(value, triton.language.constexpr):
                        constants[name][scope["__name__"]] = repr(value)
                found[function.fn.__module__, function.__name__] = constants
    return found


def test_no_key_depends_on_an_address(compiler):
    """Triton 3.6 hashes two constants of one name in the order of their modules' addresses."""
    functions = compiler(_constants_of_each_function)
    assert any(functions.values())
    for function, constants in functions.items():
        for name, by_module in constants.items():
            values = set(by_module.values())
            assert len(values) == 1, (function, name, by_module)
            assert " at 0x" not in values.pop(), (function, name)
