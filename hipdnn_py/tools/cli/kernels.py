"""List a backend's engines, or the kernels that could run a saved graph."""

import argparse
from pathlib import Path

from hipdnn_py.dispatch.registry import get_registry
from hipdnn_py.errors import require
from hipdnn_py.tools.cli.explain import add_placement, loaded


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
    print(f"{'problem':<20}{'priority':<10}engine")
    for engine in sorted(engines, key=lambda one: one.problem_type.__name__):
        print(f"{engine.problem_type.__name__:<20}{engine.priority:<10}{engine.name}")
