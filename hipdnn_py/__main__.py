"""The command line: `python -m hipdnn_py`."""

import argparse
import sys
from pathlib import Path
from typing import Any

import torch

from hipdnn_py.bench import conv, matmul, pointwise, pytorch, report, serving
from hipdnn_py.bench.attention import measure as attention
from hipdnn_py.errors import HipdnnError

# Each has its `SUITES` and `PEERS`, and can `measure` them.
_BENCHMARKS: dict[str, Any] = {
    "attention": attention,
    "serving": serving,
    "matmul": matmul,
    "conv": conv,
    "pointwise": pointwise,
    "pytorch": pytorch,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m hipdnn_py")
    commands = parser.add_subparsers(dest="command", required=True)
    bench = commands.add_parser("bench", help="time an op beside other libraries on this GPU")
    ops = bench.add_subparsers(dest="op", required=True)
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
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a GPU, and PyTorch sees none.")
    try:
        rows = list(_BENCHMARKS[arguments.op].measure(arguments.suites, arguments.peers))
    except HipdnnError as failure:
        sys.exit(str(failure))
    print(report.as_json(rows) if arguments.json == "-" else report.as_tables(rows))
    if arguments.json not in (None, "-"):
        Path(arguments.json).write_text(report.as_json(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
