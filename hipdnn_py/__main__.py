"""The command line: `hipdnn-py`, or `python -m hipdnn_py`."""

import argparse
import sys
from collections.abc import Sequence

from hipdnn_py.errors import HipdnnError
from hipdnn_py.tools.cli import bench, build, check, explain, info, kernels


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(prog="hipdnn-py")
    choices = whole.add_subparsers(dest="command", required=True)
    for command in (info, check, explain, kernels, build, bench):
        name = command.__name__.rpartition(".")[2]
        own = choices.add_parser(name, help=command.__doc__, description=command.__doc__)
        own.set_defaults(run=command.run)
        if hasattr(command, "add_arguments"):
            command.add_arguments(own)
    return whole


def main(words: Sequence[str] | None = None) -> None:
    arguments = parser().parse_args(words)
    try:
        arguments.run(arguments)
    except (HipdnnError, OSError) as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
