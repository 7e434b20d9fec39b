"""Keeping Python's garbage collector out of short stretches of work that make many objects.

Those objects would set off a full collection. With PyTorch imported, that takes a tenth of a
second, and frees next to nothing.
"""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
