"""Quicker forms of two things that Triton does before it compiles, for our own kernels only.

Together they would be a quarter of a first build, and half of one from disk.
"""

import functools
import hashlib
import inspect
import linecache
import os
import threading
from pathlib import Path
from types import FunctionType, SimpleNamespace

import triton
from triton.runtime import cache, jit

COMPILER_THREAD = "hipdnn_py compiler"
_HASHED_FOLDERS = ("backends", "compiler", "language", "runtime")
_ENDS_BYTES = 2**20


def install() -> None:
    tritons_key = cache.triton_key
    our_key = functools.cache(lambda: fingerprint(Path(triton.__file__).parent))

    def triton_key() -> str:
        is_ours = threading.current_thread().name.startswith(COMPILER_THREAD)
        return our_key() if is_ours else tritons_key()

    cache.triton_key = triton_key
    jit.inspect = SimpleNamespace(**vars(inspect) | {"getsourcelines": source_lines})


def fingerprint(package: Path) -> str:
    """It is part of every kernel's key, so that a changed Triton never trusts a stale cache.

    Triton would hash all 500 MB of its library. The first and last MiB tell builds apart, since
    they have the linker's build ID and the table of sections.
    """
    digest = hashlib.sha256(triton.__version__.encode())
    for path in sorted(one for name in _HASHED_FOLDERS for one in (package / name).rglob("*.py")):
        digest.update(path.read_bytes())
    for path in sorted((package / "_C").glob("libtriton.*")):
        with path.open("rb") as library:
            digest.update(library.read(_ENDS_BYTES))
            size = library.seek(0, os.SEEK_END)
            library.seek(max(size - _ENDS_BYTES, 0))
            digest.update(library.read() + str(size).encode())
    return digest.hexdigest()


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
