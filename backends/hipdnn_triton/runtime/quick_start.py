"""Quicker forms of two things that Triton does before it compiles, for our own kernels only.

Together they would be a quarter of a first build, and half of one from disk.
"""

import inspect
import linecache
import threading
from pathlib import Path
from types import FunctionType, SimpleNamespace

from triton.runtime import cache, jit

from hipdnn_triton.runtime import fingerprints

COMPILER_THREAD = "hipdnn_py compiler"


def compiles_our_kernel() -> bool:
    """The user's own Triton kernels compile in other threads."""
    return threading.current_thread().name.startswith(COMPILER_THREAD)


def install() -> None:
    tritons_key = cache.triton_key

    def triton_key() -> str:
        return fingerprints.of_triton() if compiles_our_kernel() else tritons_key()

    cache.triton_key = triton_key
    jit.inspect = SimpleNamespace(**vars(inspect) | {"getsourcelines": source_lines})


def source_lines(function: FunctionType) -> tuple[list[str], int]:
    """As `inspect.getsourcelines`, which tokenizes. A top-level function ends with its indent."""
    code = function.__code__
    is_ours = Path(__file__).parents[1] in Path(code.co_filename).parents
    if not is_ours or function.__qualname__ != function.__name__:
        return inspect.getsourcelines(function)
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    end = 1 + next(at for at, line in enumerate(lines) if line.startswith("def "))
    for at, line in enumerate(lines[end:], end):
        if line[0] in " )":
            end = at + 1
        elif line[0] not in "\n#":
            break
    return lines[:end], code.co_firstlineno
