"""A semaphore whose waiting threads have priorities."""

import bisect
import contextlib
import operator
import threading
from collections.abc import Iterator


class Turns:
    def __init__(self, count: int) -> None:
        self._free = count
        self._lock = threading.Lock()
        self._waiting: list[tuple[int, threading.Event]] = []  # The last one is next.

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @contextlib.contextmanager
    def one(self, priority: int) -> Iterator[None]:
        """Waits for a turn. A higher priority goes first, and else the thread that came first."""
        has_turn = threading.Event()
        with self._lock:
            bisect.insort_left(self._waiting, (priority, has_turn), key=operator.itemgetter(0))
            self._hand_out()
        has_turn.wait()
        try:
            yield
        finally:
            with self._lock:
                self._free += 1
                self._hand_out()

    def _hand_out(self) -> None:
        if self._free and self._waiting:
            self._free -= 1
            self._waiting.pop()[1].set()
