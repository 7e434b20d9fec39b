"""A progress bar for builds that take long."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator

_SECONDS_BEFORE_SHOWING = 1.0
_SECONDS_BETWEEN_FRAMES = 0.1


def has_terminal() -> bool:
    return sys.stderr is sys.__stderr__ and os.isatty(2)


@contextlib.contextmanager
def bar(step_count: int, *, show: bool = True) -> Iterator[Callable[[str, int], None]]:
    """Gives a function to call as each step begins, with its name and the count of steps done.

    The bar appears only on a terminal and after a second, and is erased at the end.
    """
    begun: list[tuple[str, int]] = []

    def begin(name: str, done: int) -> None:
        begun.append((name, done))

    if not (show and has_terminal()):
        yield begin
        return
    # One step can compile for many seconds, so another thread has to do the drawing.
    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=(begun, step_count, finished), daemon=True)
    painter.start()
    try:
        yield begin
    finally:
        finished.set()
        painter.join()


def _paint(begun: list[tuple[str, int]], step_count: int, finished: threading.Event) -> None:
    if finished.wait(_SECONDS_BEFORE_SHOWING):
        return
    from rich import console, progress, table

    rest_of_line = table.Column(ratio=1, no_wrap=True)
    display = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(bar_width=20),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=rest_of_line),
        console=console.Console(stderr=True),
        expand=True,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    with display:
        task = display.add_task("", total=step_count)
        while not finished.wait(_SECONDS_BETWEEN_FRAMES):
            if begun:
                name, done = begun[-1]
                display.update(task, description=name, completed=done, refresh=True)
