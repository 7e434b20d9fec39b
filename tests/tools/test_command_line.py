"""`python -m hipdnn_py`."""

import json
from xml.etree import ElementTree

import attrs
import pytest
import torch

from hipdnn_py.__main__ import main
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.tools.cli import check
from tests.support.paths import DATA
from tests.support.processes import python

SAVED = str(DATA / "graph_format_1" / "matmul.json")
on_triton = pytest.mark.parametrize("backend", ["triton"], indirect=True)


@on_triton
def test_info(backend, capsys):
    main(["info"])
    facts = {line[:23].strip(): line[23:] for line in capsys.readouterr().out.splitlines()}
    assert facts["torch"].partition("+")[0] == torch.__version__.partition("+")[0]
    assert facts["portable tier"] == "available"
    assert torch.cuda.is_available() or "needs an sm_90 GPU" in facts["hopper tier"]


@on_triton
def test_check(backend, capsys):
    main(["check"])
    assert [line[:2] for line in capsys.readouterr().out.splitlines()] == ["ok"] * 7


@on_triton
def test_check_finds_a_wrong_formula(backend, monkeypatch):
    doubled = attrs.evolve(MODES[PointwiseMode.GELU_FWD], formula=lambda m, x: 2 * x * m.ndtr(x))
    monkeypatch.setitem(MODES, PointwiseMode.GELU_FWD, doubled)

    def gelu_of_a_sum(trial):  # No other test has this chain, so its code is not cached.
        return [trial.graph.gelu(trial.graph.add_square(trial.normal(8, 8), 0.5))]

    monkeypatch.setattr(check, "_CHECKS", {"GELU": gelu_of_a_sum})
    with pytest.raises(SystemExit, match="1 of 1 checks failed"):
        main(["check"])


@on_triton
@pytest.mark.parametrize("wrong", [0.9, torch.nan])
def test_check_finds_a_wrong_result(backend, capsys, monkeypatch, wrong):
    from hipdnn_triton.runtime.launch import TritonStep

    def run(step, buffers, scratch, usual=TritonStep.run):
        usual(step, buffers, scratch)
        buffers[max(uid for uid in buffers if torch.is_tensor(buffers[uid]))].mul_(wrong)

    monkeypatch.setattr(check, "_CHECKS", {"product": check._matmul})
    monkeypatch.setattr(TritonStep, "run", run)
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
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_the_benchmark_says_that_it_needs_a_gpu():
    run = python("-m", "hipdnn_py", "bench", "attention")
    assert (run.returncode, run.stderr.strip()[:25]) == (1, "The benchmark needs a GPU")


def test_benchmark_report(monkeypatch):
    from hipdnn_py.tools.bench import contest, report
    from hipdnn_py.tools.bench.attention.workloads import Workload

    monkeypatch.setattr(report, "_machine", lambda: {"GPU": "none"})
    speeds = {"hipdnn_py": 600, "cudnn": 500, "flash": 300}
    found = {name: contest.Measurement(1.0, tflops, 64) for name, tflops in speeds.items()}
    rows = [
        contest.Row("standard", Workload(1, 2, 3, 4, True), "TFLOP/s", found, {"flex": "broke"})
    ]
    assert json.loads(report.as_json(rows))["rows"][0]["ratio"] == 1.2
    table = report.as_tables(rows)
    assert "600 (64)" in table
    assert "geometric mean 1.20" in table
    assert "flex, B1 H2 S3 D4 causal: broke" in table
    chart = ElementTree.fromstring(report.as_chart(rows))
    bars = [float(bar.get("width")) for bar in chart.findall("{*}rect[@x]")]
    assert [bar / bars[0] for bar in bars] == pytest.approx([1, 5 / 6, 1 / 2])
    assert "500 cudnn" in [text.text for text in chart.findall("{*}text")]
    passes = [attrs.evolve(rows[0], suite=suite) for suite in ("forward", "backward") * 2]
    assert report.as_tables(passes).count("geometric mean") == 2
