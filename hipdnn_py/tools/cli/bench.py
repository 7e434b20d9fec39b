"""Time an op or a model beside other libraries on this GPU."""

import argparse
import importlib.util
import sys
from pathlib import Path

import torch

from hipdnn_py.tools.bench import (
    build,
    conv,
    cudnn,
    epilogues,
    experts,
    fp8_backward,
    generation,
    invariance,
    masks,
    matmul,
    pointwise,
    pytorch,
    report,
    serving,
    sizes,
)
from hipdnn_py.tools.bench.attention import measure as attention
from hipdnn_py.tools.bench.models import measure as models
from hipdnn_py.tools.bench.rows import measure as row_ops

# Each has its `SUITES` and `PEERS`, and can `measure` one workload of a suite.
_BENCHMARKS = {
    "models": models,
    "attention": attention,
    "masks": masks,
    "serving": serving,
    "fp8_backward": fp8_backward,
    "matmul": matmul,
    "experts": experts,
    "conv": conv,
    "pointwise": pointwise,
    "rows": row_ops,
    "epilogues": epilogues,
    "invariance": invariance,
    "pytorch": pytorch,
    "generation": generation,
    "cudnn": cudnn,
    "build": build,
    "sizes": sizes,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    ops = parser.add_subparsers(dest="op", required=True)
    for name, benchmark in _BENCHMARKS.items():
        op = ops.add_parser(name, help=benchmark.__doc__, description=benchmark.__doc__)
        suites, peers = list(benchmark.SUITES), list(benchmark.PEERS)
        op.add_argument(
            "--suites", nargs="+", choices=suites, default=suites[:1], help=f"default: {suites[0]}"
        )
        op.add_argument("--peers", nargs="+", choices=peers, default=peers, help="default: all")
        op.add_argument(
            "--json",
            nargs="?",
            const="-",
            metavar="FILE",
            help="write the results as JSON: to FILE, or in place of the tables",
        )
        op.add_argument("--chart", type=Path, metavar="FILE", help="draw the results as SVG")


def run(arguments: argparse.Namespace) -> None:
    if arguments.chart and not importlib.util.find_spec("matplotlib"):
        sys.exit('--chart needs matplotlib: in the clone, run pip install -e ".[charts]"')
    if arguments.op in ("models", "generation") and not all(
        map(importlib.util.find_spec, ("timm", "transformers"))
    ):
        sys.exit('It needs timm and Transformers: in the clone, run pip install -e ".[models]"')
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a GPU, and PyTorch sees none.")
    machine = report.measure_machine()
    heading = ", ".join(f"{name} {value}" for name, value in machine.items())
    print(heading, file=sys.stderr if arguments.json == "-" else sys.stdout, flush=True)
    benchmark, suites, rows = _BENCHMARKS[arguments.op], dict.fromkeys(arguments.suites), []
    jobs = [(suite, workload) for suite in suites for workload in benchmark.SUITES[suite]]
    for number, (suite, workload) in enumerate(jobs, 1):
        # No progress bar, since drawing one would disturb the times of the host.
        print(f"[{number}/{len(jobs)}] {suite}: {workload.label}", file=sys.stderr, flush=True)
        rows += benchmark.measure(suite, workload, arguments.peers)
    if arguments.json == "-":
        print(report.as_json(machine, rows))
    else:
        report.print_tables(rows)
    if arguments.json not in (None, "-"):
        Path(arguments.json).write_text(report.as_json(machine, rows), encoding="utf-8")
    if arguments.chart:
        from hipdnn_py.tools.bench.chart import chart

        chart(heading, rows).savefig(arguments.chart, format="svg")
