"""The manual's examples, links and commands."""

import concurrent.futures
import multiprocessing
import re
import shlex

import pytest

from hipdnn_py.__main__ import parser
from tests.docs.pages import PAGES, examples_of, name_of, run_examples
from tests.support.paths import ROOT

WITH_EXAMPLES = [page for page in PAGES if examples_of(page)]
WITH_GPU_EXAMPLES = [page for page in PAGES if any(one.needs_gpu for one in examples_of(page))]

# What torchrun would set for a single rank. With port 0, the system picks a free one.
ONE_RANK = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A process like a reader's: it compiles its kernels, and keeps what its examples register."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TRITON_INTERPRET", raising=False)
        patch.setenv("HIPDNN_PY_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        for name, value in ONE_RANK.items():
            patch.setenv(name, value)
        pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pool.submit(int).result()  # Starts the process while the environment is set.
    with pool:
        yield pool


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples(page, reader):
    reader.submit(run_examples, page, with_gpu=False).result()


@pytest.mark.gpu
@pytest.mark.parametrize("page", WITH_GPU_EXAMPLES, ids=name_of)
def test_examples_that_need_a_gpu(page, reader):
    reader.submit(run_examples, page, with_gpu=True).result()


def test_a_failure_or_another_output_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.docs.pages.ROOT", tmp_path)
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n")
    with pytest.raises(AssertionError, match=r"page\.md:2 printed:\n2"):
        run_examples(page, with_gpu=False)
    page.write_text("```python\n1 / 0\n```\n")
    with pytest.raises(ZeroDivisionError):
        run_examples(page, with_gpu=False)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page).lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    """Anchors in the generated reference exist only in the site, whose build checks them."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.parent.name != "reference":
            assert anchor in anchors_of(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_files_that_a_page_names(page):
    folders = "backends|docs|hipdnn_py|samples|tests"
    named = re.findall(rf"`((?:{folders})/[\w/.]*)`", prose_of(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


def sources_in(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py")]


def test_pages_that_the_source_names():
    missing = [
        (name_of(source), page)
        for source in sources_in("backends", "hipdnn_py", "samples", "tests")
        for page in re.findall(r"\bdocs/[\w/]+\.md", source.read_text("utf-8"))
        if not (ROOT / page).exists()
    ]
    assert missing == []


def test_commands():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    program = "(?:hipdnn-py|python -m hipdnn_py)"
    commands = re.findall(rf"(?:^|`){program} ([^`\n]+)", text, re.MULTILINE)
    used = {parser().parse_args(shlex.split(command)).command for command in commands}
    assert used == {"bench", "build", "check", "explain", "info", "kernels"}


def test_every_environment_variable_is_listed():
    code = "\n".join(source.read_text("utf-8") for source in sources_in("backends", "hipdnn_py"))
    read = set(re.findall(r'(?:environ\.get\(|environ\[|getenv\()"(\w+)"', code))
    assert "HIPDNN_PY_BACKEND" in read
    page = (ROOT / "docs/guides/environment.md").read_text("utf-8")
    assert [variable for variable in read if f"`{variable}`" not in page] == []
