"""List a backend's engines, or the kernels that could run a saved graph."""

import argparse
from pathlib import Path

from hipdnn_py.dispatch.registry import get_registry
from hipdnn_py.errors import require
from hipdnn_py.tools.cli.explain import add_placement, loaded
from hipdnn_py.tools.tables import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a saved graph")
    add_placement(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.file:
        graph = loaded(arguments.file)
        graph.create_execution_plans(arguments.device, arguments.backend)
        print("\n".join(key.identifier for key in graph.candidates()))
        return
    require(arguments.device is None, "--device needs a saved graph; engines have no device")
    engines = get_registry(arguments.backend or "triton").engines
    rows = [(one.problem_type.__name__, str(one.priority), one.name) for one in engines]
    print_table(["problem", "priority", "engine"], sorted(rows, key=lambda row: row[0]))
