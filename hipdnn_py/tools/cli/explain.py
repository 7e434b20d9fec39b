"""Build a saved graph, and tell what was fused and which kernels run it."""

import argparse
from pathlib import Path

from hipdnn_py import Graph
from hipdnn_py.errors import require
from hipdnn_py.storage.schema import MAX_LENGTH

_PICTURES = {".svg": Graph.to_svg, ".dot": Graph.to_dot}


def add_placement(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="default: the current GPU, else the CPU")
    parser.add_argument("--backend", help="default: triton on a GPU, else reference")


def loaded(path: Path) -> Graph:
    with path.open("rb") as file:
        return Graph.from_json(file.read(MAX_LENGTH + 1))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="as Graph.to_json writes it")
    parser.add_argument("--source", action="store_true", help="also show the generated code")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="draw it, as .svg or .dot")
    add_placement(parser)


def run(arguments: argparse.Namespace) -> None:
    graph, picture = loaded(arguments.file), arguments.picture
    if picture:
        require(picture.suffix in _PICTURES, f"{picture} must end in {' or '.join(_PICTURES)}")
        picture.write_text(_PICTURES[picture.suffix](graph), encoding="utf-8")
    graph.build(arguments.device, arguments.backend)
    print(graph.explain(source=arguments.source))
