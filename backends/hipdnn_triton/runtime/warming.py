"""What Triton does before a first launch, done beside our own work and not after it.

Each task only fills a cache of Triton's. If it fails, Triton tries again later and raises then.
"""

import contextlib
import functools
import threading
from collections.abc import Callable

import triton
from triton.compiler import ASTSource

from hipdnn_triton.runtime import triton_internals


@functools.cache
def building_driver() -> threading.Thread:
    """On an empty cache, this runs the C compiler."""
    return _started(lambda: triton.runtime.driver.active)


def building_launcher(source: ASTSource) -> threading.Thread | None:
    """None from Triton 3.8 on, where all kernels share one launcher."""
    if triton_internals.RELEASE >= (3, 8):
        return None

    def build() -> None:
        building_driver().join()
        triton_internals.build_launcher(source)

    return _started(build)


def _started(task: Callable[[], object]) -> threading.Thread:
    def quietly() -> None:
        with contextlib.suppress(Exception):
            task()

    thread = threading.Thread(target=quietly, name="hipdnn_py warming")
    thread.start()
    return thread
