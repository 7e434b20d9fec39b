import gc
import os

import pytest
import torch
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from hipdnn_py import Target, get_registry
from hipdnn_py.pytorch import fp8, grouped, ops, plans
from hipdnn_py.pytorch.linear_loss import graphs as loss_graphs
from tests.support.quick_interpreter import quick_interpreter
from tests.support.sweeps import outside_the_samples, tier_of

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


def pytest_addoption(parser):
    parser.addoption("--sweeps", action="store_true", help="run every case of each sweep")


def pytest_configure(config):
    settings.register_profile("sweep", max_examples=20 if config.getoption("sweeps") else 5)


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the markers.
def pytest_collection_modifyitems(config, items):
    outside, left_out = outside_the_samples(items), []
    for item in items:
        if tier_of(item) in ("portable", "triton") or "_quick_interpreter" in item.fixturenames:
            item.add_marker("interpreter")
        if item in outside and tier_of(item) == "reference":
            item.add_marker("slow")  # It is cheap enough for every run but the quick one.
        elif item in outside and not config.getoption("sweeps"):
            left_out.append(item)
        if not any(map(item.get_closest_marker, ("gpu", "interpreter", "compile", "slow"))):
            item.add_marker("quick")
    config.hook.pytest_deselected(items=left_out)
    unwanted = set(left_out)
    items[:] = [item for item in items if item not in unwanted]


def pytest_collection_finish():
    gc.freeze()  # Else each full collection walks through all of PyTorch and Transformers.


def pytest_unconfigure():
    gc.unfreeze()  # Triton reports at exit whatever of its own was never collected.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def _quick_interpreter():
    with quick_interpreter():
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
        request.getfixturevalue("nothing_is_small")
    if request.param == "hopper" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    has_many_sms = "many_sms" in request.fixturenames
    return Tier(request.param, request.getfixturevalue("many_sms") if has_many_sms else None)


@pytest.fixture
def nothing_is_small(monkeypatch):
    """Most tests are small, and are meant for the kernels of large problems."""
    monkeypatch.setattr("hipdnn_triton.matmul.small._LONGEST_TINY_K", 0)
    monkeypatch.setattr("hipdnn_triton.attention.portable.planners._MOST_KEYS_IF_SMALL", 0)
    monkeypatch.setattr("hipdnn_triton.attention.hopper.tilings._KEYS_IN_TWO_TILES", 0)
    monkeypatch.setattr("hipdnn_triton.attention.hopper.planners._FEWEST_DECODED_BYTES", 0)


@pytest.fixture
def fusing(monkeypatch):
    """Hands the reference engines fused problems, so that the passes are tested at their speed."""
    monkeypatch.setattr(get_registry("reference"), "fuses", True)


@pytest.fixture
def many_sms():
    """Has the interpreter plan as for a GPU, which splits work that is too narrow to fill it."""
    return None if HAS_GPU else Target(torch.device("cpu"), "cpu", sm_count=32)


@pytest.fixture(params=["reference", "triton"])
def backend(request, monkeypatch):
    """Each as the default in turn."""
    if request.param == "triton":
        pytest.importorskip("triton")
        request.getfixturevalue("_quick_interpreter")
    monkeypatch.setenv("HIPDNN_PY_BACKEND", request.param)
    for cache in (
        ops.plain_family,
        plans.family,
        *(one.built for one in (loss_graphs, grouped, fp8)),
    ):
        cache.cache_clear()
        request.addfinalizer(cache.cache_clear)
