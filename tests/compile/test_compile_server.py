"""The process that compiles beside ours changes no kernel, and no build depends on it."""

import pytest

from tests.support import families
from tests.support.sweeps import in_sweeps

pytest.importorskip("triton")
pytestmark = pytest.mark.compile

from tests.compile import served  # noqa: E402


@pytest.mark.parametrize(
    "declare",
    [
        pytest.param(served.gated_layer, marks=pytest.mark.oldest_triton),
        *map(in_sweeps, families.FAMILIES),
    ],
)
def test_it_gives_the_same_machine_code(compiler, tmp_path, declare):
    compiler(served.check_the_same_code, tmp_path, declare)


@pytest.mark.parametrize(
    "check",
    [
        served.check_a_server_that_cannot_start,
        served.check_a_server_that_is_killed_while_it_has_a_job,
        served.check_the_server_ends_with_its_caller,
        served.check_only_a_large_build_starts_it,
    ],
)
def test_its_start_and_its_end(compiler, tmp_path, check):
    compiler(check, tmp_path)
