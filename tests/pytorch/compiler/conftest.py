import warnings

import pytest
import torch

from hipdnn_py.pytorch.compiler import torch_internals


@pytest.fixture(autouse=True)
def _compiling_afresh():
    """A region that does not build runs as PyTorch's. Its results are right, but it is a fault."""
    torch.compiler.reset()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "hipdnn leaves")
        yield


@pytest.fixture(autouse=True)
def _with_no_earlier_builds(tmp_path, monkeypatch):
    """Some tests patch the code that builds a region, which no key of the cache can see."""
    monkeypatch.setattr(torch_internals, "cache_folder", lambda: tmp_path)


@pytest.fixture(autouse=True)
def _without_tf32():
    """By default PyTorch lets a GPU round a convolution's float32 operands."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
