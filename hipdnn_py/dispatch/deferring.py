"""How a graph's kernels come to compile side by side, though its steps are built in turn.

In a first round, an engine may start its compiler and raise `Deferred`. The other steps then start
theirs, and a second round waits for each.
"""

import contextlib
import contextvars
from collections.abc import Iterator

import attrs


class Deferred(Exception):
    """The step's kernels are being compiled, and it must be built again."""


@attrs.define
class Attempt:
    is_waiting: bool = False  # Whether the engine has asked for a kernel that is not ready.


ATTEMPT = contextvars.ContextVar[Attempt | None]("attempt", default=None)  # None in a second round.


@contextlib.contextmanager
def allowed() -> Iterator[None]:
    token = ATTEMPT.set(Attempt())
    try:
        with contextlib.suppress(Deferred):
            yield
    finally:
        ATTEMPT.reset(token)
