"""Build a saved graph, for a GPU that need not be here, and save its plan."""

import argparse
from pathlib import Path

from hipdnn_py.errors import require
from hipdnn_py.tools.cli.explain import add_placement, loaded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="as Graph.to_json writes it")
    parser.add_argument("--target", help="an architecture such as sm_90, in place of a device")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PLAN", help="default: FILE, with the suffix .plan"
    )
    add_placement(parser)


def run(arguments: argparse.Namespace) -> None:
    graph, output = loaded(arguments.file), arguments.output or arguments.file.with_suffix(".plan")
    is_input = output.exists() and output.samefile(arguments.file)
    require(not is_input, f"the plan would replace {arguments.file}; give another --output")
    require(output.parent.is_dir(), f"there is no folder {output.parent} for the plan")
    graph.build(arguments.device, arguments.backend, target=arguments.target)
    graph.save_plan(output)
    print(f"saved {output} for {graph.plan.target.arch}: {output.stat().st_size:,} bytes")
