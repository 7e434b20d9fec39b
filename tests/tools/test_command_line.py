"""The command line."""

import re

import pytest
import torch

from hipdnn_py import Graph
from hipdnn_py.__main__ import main
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.tools.cli import check
from tests.support.paths import DATA
from tests.support.processes import python

SAVED = str(DATA / "graph_format_1" / "matmul.json")
on_triton = pytest.mark.parametrize("backend", ["triton"], indirect=True)


@on_triton
def test_info(backend, capsys):
    main(["info"])
    lines = capsys.readouterr().out.splitlines()
    facts = dict(re.split("  +", line.strip(), maxsplit=1) for line in lines)
    assert facts["torch"].partition("+")[0] == torch.__version__.partition("+")[0]
    assert facts["portable tier"] == "available"
    assert torch.cuda.is_available() or "needs an sm_90 GPU" in facts["hopper tier"]


def test_engines_that_refuse_for_one_reason_give_it_once():
    graph = Graph(io_data_type=torch.float64)
    q = graph.tensor([1, 1, 256, 64])
    graph.sdpa(q, q, q)
    graph.create_execution_plans(target="sm_90", tier="portable")
    message = graph.check_support().err_msg
    assert message.count("portable_sdpa") == 1 and "portable_sdpa_fwd: " in message


@on_triton
def test_check(backend, capsys):
    main(["check"])
    assert [line[:2] for line in capsys.readouterr().out.splitlines()] == ["ok"] * 8


@on_triton
def test_check_finds_a_wrong_formula(backend, monkeypatch):
    monkeypatch.setattr(PointwiseMode.GELU_FWD, "formula", lambda m, x: 2 * x * m.ndtr(x))

    def gelu_of_a_sum(trial):  # No other test has this chain, so its code is not cached.
        return [trial.graph.gelu(trial.graph.add_square(trial.normal(8, 8), 0.5))]

    monkeypatch.setattr(check, "_CHECKS", {"GELU": gelu_of_a_sum})
    with pytest.raises(SystemExit, match="1 of 1 checks failed"):
        main(["check"])


@on_triton
@pytest.mark.parametrize("wrong", [0.9, torch.nan])
def test_check_finds_a_wrong_result(backend, capsys, monkeypatch, wrong):
    def execute(plan, *arguments, usual=Plan.execute):
        results = usual(plan, *arguments)
        if plan.selector.dispatcher.backend == "triton":
            results = {key: result * wrong for key, result in results.items()}
        return results

    monkeypatch.setattr(check, "_CHECKS", {"product": check._matmul})
    monkeypatch.setattr(Plan, "execute", execute)
    with pytest.raises(SystemExit, match="1 of 1 checks failed"):
        main(["check"])
    assert capsys.readouterr().out.startswith("FAILED  product: ")


@on_triton
def test_explain_and_kernels(backend, capsys, tmp_path):
    main(["kernels", SAVED])
    first, *others = capsys.readouterr().out.split()
    main(["explain", SAVED, "--source", "--picture", str(tmp_path / "graph.dot")])
    explanation = capsys.readouterr().out
    assert others and first in explanation and "| def " in explanation
    assert (tmp_path / "graph.dot").read_text("utf-8").startswith("digraph")
    main(["kernels", "--backend", "reference"])
    assert "reference_matmul" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explain", "absent.json"], "No such file"),
        (["explain", __file__], "it is no JSON"),
        (["explain", "/dev/zero"], "limit of 16 MiB"),
        (["explain", SAVED, "--picture", "graph.png"], "must end in .svg or .dot"),
        (["explain", SAVED, "--device", "gpu"], "is not a device"),
        (["kernels", "--device", "cpu"], "needs a saved graph"),
    ],
)
def test_a_mistake_gets_a_message(words, message):
    with pytest.raises(SystemExit, match=message):
        main(words)


@pytest.mark.slow
def test_a_build_imports_no_library_of_the_tools_and_the_package_runs_as_a_module():
    libraries = {"cattrs", "graphviz", "matplotlib", "platformdirs", "rich"}
    script = f"""
import runpy, sys, torch
before = set(sys.modules)
import hipdnn_py
graph = hipdnn_py.Graph(io_data_type=torch.float32)
graph.relu(graph.tensor([2])).set_output(True)
graph.build("cpu")
print({libraries} & (sys.modules.keys() - before))
runpy.run_module("hipdnn_py", run_name="__main__")
"""
    run = python("-c", script, "--help")
    assert run.stdout.startswith("set()\nusage: hipdnn-py"), run.stderr
