import os

import pytest
import torch
from hypothesis import HealthCheck, settings

HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"
os.environ.pop("HIPDNN_PY_BACKEND", None)
torch.set_num_threads(1)  # The tests run in parallel.

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["reference", "portable", pytest.param("hopper", marks=pytest.mark.gpu)])
def tier(request):
    """Each kind of kernel in turn. With no GPU, the portable ones run in the interpreter."""
    from harness import Tier

    if request.param != "reference":
        pytest.importorskip("triton")
    if request.param == "hopper" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    return Tier(request.param)
