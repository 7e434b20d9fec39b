"""The benchmark's report."""

import functools
import json
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import attrs
import pytest
import torch

from hipdnn_py import HipdnnError
from hipdnn_py.__main__ import main
from hipdnn_py.tools.bench import experts, generation, invariance, masks, report
from hipdnn_py.tools.bench.attention import measure as attention
from hipdnn_py.tools.bench.attention.workloads import Workload
from hipdnn_py.tools.bench.chart import chart
from hipdnn_py.tools.bench.contest import Measurement, Row, contest
from hipdnn_py.tools.bench.models import measure as models
from hipdnn_py.tools.bench.models import profiling, workloads
from hipdnn_py.tools.bench.models.workloads import Task
from tests.support.memory import DEVICE
from tests.support.sweeps import in_sweeps

MACHINE = {"GPU": "none", "copy GB/s": 7}
SPEEDS = {"hipdnn_py": 600, "cudnn": 500, "flash": 300}
ROW = Row(
    suite="standard",
    workload=Workload(1, 2, 3, 4, causal=True),
    unit="TFLOP/s",
    measurements={name: Measurement(1.0, rate, 64) for name, rate in SPEEDS.items()},
    failures={"flex": "broke"},
)


@pytest.fixture
def measured(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(report, "measure_machine", lambda: MACHINE)
    monkeypatch.setitem(attention.SUITES, "standard", [ROW.workload])
    monkeypatch.setattr(attention, "measure", lambda *_: [ROW])


def test_tables_json_and_chart(measured, capsys, tmp_path):
    main(["bench", "attention", f"--json={tmp_path}/rows", f"--chart={tmp_path}/chart"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "GPU none, copy GB/s 7"
    assert "B1 H2 S3 D4 causal 600 (64) 500 (64) 300 (64) - 1.20" in lines
    assert "geometric mean 1.20, lowest 1.20" in lines
    assert "flex, B1 H2 S3 D4 causal: broke" in lines
    saved = json.loads((tmp_path / "rows").read_bytes())
    assert (saved["machine"], saved["rows"][0]["ratio"]) == (MACHINE, 1.2)
    assert ElementTree.parse(tmp_path / "chart").getroot().tag.endswith("svg")


def test_json_in_place_of_the_tables(measured, capsys):
    main(["bench", "attention", "--json"])
    assert json.loads(capsys.readouterr().out)["machine"] == MACHINE


def test_each_suite_has_one_table_and_one_plot(capsys):
    rows = [attrs.evolve(ROW, suite=suite) for suite in ("forward", "backward") * 2]
    report.print_tables(rows)
    assert capsys.readouterr().out.count("geometric mean") == 2
    bars = [[bar.get_width() for bar in plot.patches] for plot in chart("", rows).axes]
    assert bars == [[600, 500, 300] * 2] * 2


def test_it_says_that_it_needs_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="The benchmark needs a GPU"):
        main(["bench", "attention"])


def test_a_missing_extra_is_named_before_anything_is_measured(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(SystemExit, match=r'pip install -e "\.\[charts\]"'):
        main(["bench", "attention", "--chart", "chart.svg"])


def test_a_peer_that_faults_on_the_gpu_is_named():
    def faulting():
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")

    with pytest.raises(HipdnnError, match="the peer flash ended in an error of the GPU"):
        contest(lambda: None, {"flash": lambda: faulting}, lambda *_: None, work=1)


def event(name, device, microseconds, *kernels):
    return SimpleNamespace(
        name=name,
        device_type=SimpleNamespace(name=device),
        is_user_annotation=False,
        time_range=SimpleNamespace(start=5, end=5 + microseconds),
        kernels=[SimpleNamespace(name=kernel, duration=time) for kernel, time in kernels],
    )


def test_a_profile_tells_our_kernels_from_pytorchs():
    events = [
        event("aten::cumsum", "CPU", 7, ("scan<float>", 200)),
        event("scan<float>", "CUDA", 200),
        *[event("matmul", "CUDA", 900)] * 2,
    ]
    expected = "90.0% of 2.00 ms is in our kernels; matmul 90%, aten::cumsum 10%"
    assert profiling.summary_of(events) == expected


@pytest.mark.slow
@pytest.mark.parametrize("task", [Task.TRAINING, in_sweeps(Task.INFERENCE)])
def test_the_race_of_a_model_checks_its_result(monkeypatch, task):
    monkeypatch.setattr(models, "DEVICE", torch.device(DEVICE))
    monkeypatch.setattr(workloads, "_LAYERS", 0)
    workload = workloads.Workload("dit", task, batch=2, length=4)
    check, found = models._checker(workload), models._step("hipdnn_py", workload)()
    check("ours", found)
    with pytest.raises(HipdnnError, match="ours differs"):
        check("ours", found * 1.1)


def checking(ours, peers, check, work, method=None):
    runs = {"ours": ours, **{name: prepare() for name, prepare in peers.items()}}
    return {name: check(name, run()) for name, run in runs.items()}, {}


CHECKING_ONLY = {"DEVICE": torch.device(DEVICE), "contest": checking}


@pytest.mark.slow
@pytest.mark.sweep(2)
@pytest.mark.parametrize("backend", ["triton"], indirect=True)
@pytest.mark.parametrize(
    ("benchmark", "suite", "workload"),
    [
        *((masks, "dense", masks.Workload(one, 40, "training")) for one in ("padded", "documents")),
        (masks, "dense", masks.Workload("causal", 40, is_additive=True)),
        *((masks, "derivatives", masks.Workload("causal", 40, one)) for one in ("jvp", "second")),
        *(
            (experts, "grouped", experts.Workload(4, 2, 32, 16, 20, True, work))
            for work in ("forward", "dtoken", "layer")
        ),
        (experts, "mxfp4", experts.Workload(4, 2, 64, 16, 20, work="forward", mxfp4=True)),
        *((invariance, "standard", invariance.Workload(op, 2, 3)) for op in invariance._OPS),
    ],
    ids=lambda one: getattr(one, "label", ""),
)
def test_both_contenders_pass_the_check(backend, monkeypatch, benchmark, suite, workload):
    small = {"_HEADS": 2, "_KEY_HEADS": 1, "_HEAD_DIM": 32, "_WIDTH": 64, "_KEYS": 20}
    for name, value in (small | CHECKING_ONLY).items():
        monkeypatch.setattr(benchmark, name, value, raising=False)
    (row,) = benchmark.measure(suite, workload, benchmark.PEERS)
    assert len(row.measurements) == 2


@pytest.mark.slow
def test_generation_passes_its_check(monkeypatch):
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": 99, "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
    config = functools.partial(transformers.AutoConfig.for_model, num_attention_heads=2, **sizes)
    for name, value in {"config_of": config, "_NEW_TOKENS": 2, **CHECKING_ONLY}.items():
        monkeypatch.setattr(generation, name, value)
    (row,) = generation.measure("standard", generation.Workload(2, 12), generation.PEERS)
    assert len(row.measurements) == 2
