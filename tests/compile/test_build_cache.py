"""A compiled model's regions come from disk in the next process. No GPU is needed."""

import pytest
import torch

pytest.importorskip("triton")
pytestmark = [
    pytest.mark.compile,
    pytest.mark.skipif(torch.cuda.is_available(), reason="the real driver has the fake one's name"),
]

from tests.compile import kept_builds  # noqa: E402


@pytest.mark.parametrize(
    "check",
    [
        kept_builds.check_the_same_launches,
        kept_builds.check_what_the_key_covers,
        kept_builds.check_damaged_entries,
        kept_builds.check_a_folder_that_cannot_be_written,
        kept_builds.check_a_substitute_is_not_kept,
    ],
)
def test_on_the_fake_gpu(compiler, tmp_path, check):
    compiler(check, tmp_path)
