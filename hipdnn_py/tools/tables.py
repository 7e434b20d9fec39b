"""Tables on standard output."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table

_UNLIMITED_WIDTH = 10_000


def print_table(columns: Sequence[Column | str], rows: Iterable[Sequence[str]]) -> None:
    """Cells are wrapped to fit a terminal. In a file or a pipe, each row stays on one line."""
    table = Table(*columns, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"  # Else a narrow terminal would cut digits off.
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else _UNLIMITED_WIDTH
    console = Console(width=width, markup=False, emoji=False)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
