"""What editors and type checkers see of the API."""

import ast
import inspect
import re

import pytest

from hipdnn_py import Graph
from hipdnn_py.tools import stub
from tests.docs.pages import PAGES, examples_of
from tests.support.paths import ROOT
from tests.support.processes import python

TYPOS = [
    "graph.matmull(x, x)",
    "graph.matmul(x, x, allow_tf33=True)",
    "graph.sdpa(x, x, x, causal=True)",
    "graph.gelu(x, swish_beta=2.0)",
    "graph.softmax(x, axis='last')",
    "hipdnn.SdpaAttributes().set_casual_mask(True)",
    "x.set_dims([2])",
    "(x @ x).shaep",
    "cudnn.pygraph().gelu(cudnn.tensor(), nmae='y')",
    "cudnn.pygraph().rellu(cudnn.tensor())",
]


def definitions_in(text):
    """Their words, since ruff changes the spaces."""
    found = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    return [re.findall(r"\w+", ast.unparse(node)) for node in found]


@pytest.mark.parametrize("package", stub.PACKAGES, ids=lambda package: package.__name__)
def test_the_stub_is_up_to_date(package):
    written, advice = stub.path(package).read_text("utf-8"), "run python -m hipdnn_py.tools.stub"
    assert definitions_in(written) == definitions_in(stub.text(package)), advice
    assert set(package.__all__) <= set(re.findall(r"\w+", written)), advice


@pytest.mark.parametrize("package", stub.PACKAGES, ids=lambda package: package.__name__)
def test_every_public_name_has_a_docstring(package):
    for name in package.__all__:
        value = getattr(package, name)
        assert value.__doc__, name
        for key, member in inspect.getmembers(value, inspect.isfunction):
            assert key.startswith("_") or inspect.getdoc(member), f"{name}.{key}"


def test_help_shows_an_op_s_keywords():
    assert "causal_mask" in inspect.signature(Graph().sdpa).parameters
    keywords = ["input", "name", "compute_data_type", "output_0", "elu_alpha"]
    assert list(inspect.signature(Graph().elu).parameters) == keywords


@pytest.mark.slow
def test_mypy_accepts_the_docs_and_rejects_typos(tmp_path):
    pytest.importorskip("mypy")
    imports = "import torch\nimport hipdnn_py as hipdnn\n"
    for page in PAGES:
        if program := "\n".join(example.code for example in examples_of(page)):
            (tmp_path / f"page_{page.stem}.py").write_text(program, "utf-8")
    start = (
        f"{imports}from hipdnn_py import cudnn\ngraph = hipdnn.Graph()\nx = graph.tensor([2, 2])\n"
    )
    (tmp_path / "typos.py").write_text(start + "\n".join(TYPOS))

    # Checking PyTorch and Transformers too would take a minute.
    settings = tmp_path / "mypy.ini"
    settings.write_text(
        f"[mypy]\nmypy_path = {ROOT}\ncache_dir = {tmp_path / 'cache'}\n"
        "follow_imports = silent\nignore_missing_imports = True\n"
        "[mypy-networkx.*,numpy.*,torch.*,transformers.*,triton.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    report = python("-m", "mypy", "--config-file", settings, tmp_path).stdout
    faults = set(re.findall(r"(\w+)\.py:(\d+): error", report))
    first = start.count("\n") + 1
    assert faults == {("typos", str(first + number)) for number in range(len(TYPOS))}, report
