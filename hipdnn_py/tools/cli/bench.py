"""Time an op beside other libraries on this GPU."""

import argparse
import sys
from pathlib import Path
from typing import Any

import torch

from hipdnn_py.tools.bench import build, conv, cudnn, matmul, pointwise, pytorch, report, serving
from hipdnn_py.tools.bench.attention import measure as attention

# Each has its `SUITES` and `PEERS`, and can `measure` them.
_BENCHMARKS: dict[str, Any] = {
    "attention": attention,
    "serving": serving,
    "matmul": matmul,
    "conv": conv,
    "pointwise": pointwise,
    "pytorch": pytorch,
    "cudnn": cudnn,
    "build": build,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    ops = parser.add_subparsers(dest="op", required=True)
    for name, benchmark in _BENCHMARKS.items():
        op, suites, peers = ops.add_parser(name), list(benchmark.SUITES), list(benchmark.PEERS)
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
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a GPU, and PyTorch sees none.")
    rows = list(_BENCHMARKS[arguments.op].measure(arguments.suites, arguments.peers))
    print(report.as_json(rows) if arguments.json == "-" else report.as_tables(rows))
    if arguments.json not in (None, "-"):
        Path(arguments.json).write_text(report.as_json(rows), encoding="utf-8")
    if arguments.chart:
        arguments.chart.write_text(report.as_chart(rows), encoding="utf-8")
