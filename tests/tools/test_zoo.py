"""The layers of public models that the benchmark runs."""

import attrs
import pytest
import torch

from hipdnn_py.tools.bench import conv, matmul, report
from hipdnn_py.tools.bench.attention import measure as attention
from hipdnn_py.tools.bench.attention import workloads
from hipdnn_py.tools.bench.contest import Measurement, Row
from tests.support.memory import DEVICE


def layer_of(benchmark, model):
    return next(one for one in benchmark.SUITES["zoo"][::-1] if one.model == model)


def test_the_zoo_has_twenty_models_and_no_layer_twice():
    layers = [one for op in (attention, conv, matmul) for one in op.SUITES["zoo"]]
    assert len({one.model for one in layers}) >= 20
    assert len({attrs.evolve(one, model="") for one in layers}) == len(layers)


@pytest.mark.parametrize("dense_axes", ["kk", "kn"])
def test_a_linear_layers_gradients_read_its_tensors_in_place(monkeypatch, dense_axes):
    monkeypatch.setattr(matmul, "DEVICE", "meta")
    layer = matmul.Workload(2, 3, 5, dense_axes=dense_axes)
    forward, dgrad, wgrad = map(matmul.Operands, (layer, layer.dgrad(), layer.wgrad()))

    def described(*tensors):
        return [(tensor.shape, tensor.stride()) for tensor in tensors]

    dy = torch.empty(2, 3)
    assert described(dgrad.x, dgrad.weights) == described(dy, forward.weights.mT)
    operands = (dy.mT, forward.x.mT) if dense_axes == "kk" else (forward.x.mT, dy.mT)
    assert described(wgrad.x, wgrad.weights) == described(*operands)


@pytest.mark.sweep(3)
@pytest.mark.parametrize("backend", ["triton"], indirect=True)
@pytest.mark.parametrize(
    ("benchmark", "model", "smaller"),
    [
        (matmul, "BERT base", {"m": 40, "n": 9, "k": 24, "dense_axes": "mn"}),
        (conv, "Wan 2.1 14B", {"filters": 8, "image": (2, 4, 6), "direction": "dgrad"}),
        (conv, "wav2vec 2.0 base", {"batch": 1, "channels": 16, "filters": 32, "image": (9,)}),
        (attention, "Whisper tiny", {"batch": 1, "length": 20, "keys": 33}),
    ],
    ids=["matmul", "patches", "depthwise", "attention"],
)
def test_a_smaller_layer_passes_the_check(backend, monkeypatch, benchmark, model, smaller):
    def checking(ours, peers, check, work):
        runs = {"hipdnn_py": ours, **{name: prepare() for name, prepare in peers.items()}}
        return {name: check(name, run()) for name, run in runs.items()}, {}

    monkeypatch.setattr(benchmark, "contest", checking)
    monkeypatch.setattr(workloads if benchmark is attention else benchmark, "DEVICE", DEVICE)
    peer = {matmul: "cublas", conv: "pytorch", attention: "flash"}[benchmark]
    rows = benchmark.measure("zoo", attrs.evolve(layer_of(benchmark, model), **smaller), [peer])
    assert {tuple(row.measurements) for row in rows} == {("hipdnn_py", peer)}


def test_a_long_table_ends_with_its_slowest_rows(capsys):
    def row(rate):
        found = {"hipdnn_py": Measurement(1, rate, 0), "cublas": Measurement(1, 100, 0)}
        return Row("zoo", matmul.Workload(rate, 1, 1), "TFLOP/s", found, {})

    report.print_tables([row(rate) for rate in range(120, 90, -1)])
    last = capsys.readouterr().out.splitlines()[-10:]
    assert last[:2] == ["0.91 91 x 1 x 1", "0.92 92 x 1 x 1"]
