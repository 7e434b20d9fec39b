"""The digest of PTX notices a change of instructions, and nothing else."""

import shutil

import pytest

from tests.support.paths import ROOT
from tests.support.processes import python

pytest.importorskip("triton")

from tests.compile.ptx_digest import differences

FAMILY = "portable: pointwise_and_reduction"


def test_each_kind_of_difference_is_named():
    before = {"f": [["same", "1"], ["edited", "2"], ["dropped", "3"], ["old name", "4"]]}
    after = {"f": [["new name", "4"], ["same", "1"], ["edited", "5"]], "g": [["added", "1"]]}
    assert differences(before, after) == [
        "f: edited differs",
        "f: dropped is gone",
        "g: added is new",
    ]


@pytest.mark.compile
def test_moved_lines_are_no_change_and_an_edit_is(tmp_path, monkeypatch):
    def digest(*options):
        return python("-m", "tests.compile.ptx_digest", "--only", FAMILY, *options)

    monkeypatch.setenv("TRITON_INTERPRET", "0")
    saved = tmp_path / "digest.json"
    assert digest("--save", saved).returncode == 0

    copy = shutil.copytree(ROOT / "backends", tmp_path / "backends")
    monkeypatch.syspath_prepend(copy)
    for source in copy.rglob("*.py"):
        source.write_text("\n\n" + source.read_text("utf-8"), "utf-8")
    source = copy / "hipdnn_triton" / "pointwise" / "elementwise.py"
    source.write_text(source.read_text().replace("tl.program_id(0)", "tl.program_id(1)"))
    run = digest("--against", saved)
    (line,) = run.stdout.splitlines()
    assert run.returncode == 1 and "pointwise_" in line.removeprefix(FAMILY) and "differs" in line
