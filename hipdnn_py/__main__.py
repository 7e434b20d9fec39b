"""The command line: `python -m hipdnn_py`."""

import argparse
import sys
from pathlib import Path

import torch

from hipdnn_py.bench import attention, report
from hipdnn_py.bench.attention import PEERS
from hipdnn_py.bench.workloads import SUITES
from hipdnn_py.errors import HipdnnError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hipdnn_py")
    commands = parser.add_subparsers(dest="command", required=True)
    bench = commands.add_parser("bench", help="time an op beside other libraries on this GPU")
    bench.add_argument("op", choices=["attention"])
    bench.add_argument(
        "--suites", nargs="+", choices=SUITES, default=["standard"], help="default: standard"
    )
    bench.add_argument(
        "--peers", nargs="+", choices=PEERS, default=list(PEERS), help="default: all"
    )
    bench.add_argument(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE",
        help="write the results as JSON: to FILE, or in place of the tables",
    )
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("The benchmark needs a GPU, and PyTorch sees none.")
    try:
        rows = list(attention.measure(arguments.suites, arguments.peers))
    except HipdnnError as failure:
        sys.exit(str(failure))
    print(report.as_json(rows) if arguments.json == "-" else report.as_tables(rows))
    if arguments.json not in (None, "-"):
        Path(arguments.json).write_text(report.as_json(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
