"""The samples and the docs' examples, as users run them."""

import logging
import re
import warnings

import pytest
import torch
import torch.distributed as distributed

import hipdnn_py
from hipdnn_py.__main__ import parser
from tests.support.paths import ROOT
from tests.support.processes import python

PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks_of(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


@pytest.mark.slow
def test_attention_sample():
    run = python(ROOT / "samples" / "attention.py")
    assert run.returncode == 0, run.stderr
    assert ("TFLOP/s" if torch.cuda.is_available() else "No GPU") in run.stdout


@pytest.mark.slow
def test_score_modifier_sample():
    run = python(ROOT / "samples" / "score_modifiers.py")
    assert (run.returncode, run.stdout.count("are within")) == (0, 3), run.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "last_line"),
    [
        *(
            (name, "Relative error")
            for name in ("cudnn_script", "fused_layers", "fusion", "generation", "mx", "resnet")
        ),
        ("tuning", "Pinned the winner"),
    ],
)
def test_other_samples(sample, last_line, cache):
    if sample == "tuning":
        pytest.importorskip("triton")
    run = python(ROOT / "samples" / f"{sample}.py")
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[-1].startswith(last_line)


@pytest.mark.slow
def test_readme_example():
    (example,) = blocks_of(ROOT / "README.md")
    run = python("-c", example)
    assert "attention forward" in run.stdout, run.stderr


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.stem)
def test_examples_of_a_page(page, request, caplog):
    """In order, and each graph that they declare must build."""
    caplog.set_level(logging.WARNING, "hipdnn_py")  # So that it is put back.
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    request.addfinalizer(distributed.destroy_process_group)
    names = {"torch": torch, "hipdnn": hipdnn_py}
    for block in blocks_of(page):
        try:
            exec(block, names)
        except OSError as failure:
            if "from_pretrained" not in block:
                raise
            warnings.warn(f"the model could not be downloaded: {failure}", stacklevel=1)
    if isinstance(names.get("graph"), hipdnn_py.Graph):
        names["graph"].build("cpu")


def test_links_and_commands_in_the_docs():
    for page in (ROOT / "README.md", *PAGES):
        for path, anchor in re.findall(r"\]\(([\w/.]*)#?([\w-]*)\)", page.read_text("utf-8")):
            text = (page.parent / path if path else page).read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
            assert not anchor or anchor in anchors, (page.name, path, anchor)
    commands = re.findall(
        r"python -m hipdnn_py (.*)", "".join(blocks_of(ROOT / "docs/performance.md", "sh"))
    )
    assert len([parser().parse_args(command.split()) for command in commands]) == 8
