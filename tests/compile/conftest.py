import pytest

from tests.compile.processes import compiling_process


@pytest.fixture(scope="module")
def compiler():
    """Each module has its own process, since the fake GPU changes one for good."""
    with compiling_process() as call:
        yield call
