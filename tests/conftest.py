import os
from unittest import mock

import pytest
import torch
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from hipdnn_py import Target
from hipdnn_py.pytorch import ops, plans

HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"
os.environ.pop("HIPDNN_PY_BACKEND", None)
# The workers inherit this. They fill every core, so BLAS's threads would only spin.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
# Else it draws numbers from whichever modules a worker has loaded, which no seed fixes.
providers._get_local_constants = lambda: providers._local_constants


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def _quick_interpreter():
    """The interpreter patches Triton's language again in every nested call: most of its time."""
    from triton.runtime.interpreter import InterpretedFunction

    patching_call, patched_modules = InterpretedFunction.__call__, set()

    def call(self, *args, **kwargs):
        if self.fn.__module__ in patched_modules:
            return self.rewrite()(*args, **kwargs)
        patched_modules.add(self.fn.__module__)
        return patching_call(self, *args, **kwargs)

    with mock.patch.object(InterpretedFunction, "__call__", call):
        yield


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty folder for tuning results."""
    monkeypatch.setenv("HIPDNN_PY_CACHE_DIR", str(tmp_path))
    return tmp_path / "tuning"


TRITON_TIERS = ["portable", pytest.param("hopper", marks=pytest.mark.gpu)]


@pytest.fixture(params=["reference", *TRITON_TIERS])
def tier(request):
    """Each kind of kernel in turn. With no GPU, the portable ones run in the interpreter."""
    return _tier_for(request)


@pytest.fixture(params=TRITON_TIERS)
def triton_tier(request):
    return _tier_for(request)


def _tier_for(request):
    from tests.support.harness import Tier

    if request.param != "reference":
        pytest.importorskip("triton")
        request.getfixturevalue("_quick_interpreter")
    if request.param == "hopper" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    has_many_processors = "many_processors" in request.fixturenames
    return Tier(
        request.param, request.getfixturevalue("many_processors") if has_many_processors else None
    )


@pytest.fixture
def many_processors():
    """Has the interpreter plan as for a GPU, which splits work that is too narrow to fill it."""
    return None if HAS_GPU else Target(torch.device("cpu"), "cpu", processors=32)


@pytest.fixture(params=["reference", "triton"])
def backend(request, monkeypatch):
    """Each as the default in turn."""
    if request.param == "triton":
        pytest.importorskip("triton")
        request.getfixturevalue("_quick_interpreter")
    monkeypatch.setenv("HIPDNN_PY_BACKEND", request.param)
    for cache in (ops._plain_plan, plans.planned):
        cache.cache_clear()
        request.addfinalizer(cache.cache_clear)
