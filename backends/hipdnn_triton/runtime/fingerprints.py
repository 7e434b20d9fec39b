"""Digests of what decides a kernel's machine code, for the keys of caches on disk."""

import functools
import hashlib
import os
from pathlib import Path

import triton

from hipdnn_py.common.files import digest_of_sources
from hipdnn_triton.runtime import ptx_repairs, triton_internals

_HASHED_FOLDERS = ("backends", "compiler", "language", "runtime")
_ENDS_BYTES = 2**20


def of_backend() -> str:
    """It covers our kernels and planners, Triton, and Triton's settings."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("TRITON_")}
    settings |= triton_internals.variables_that_change_code()
    return f"{_of_our_sources()} {of_triton()} {sorted(settings.items())}"


@functools.cache
def _of_our_sources() -> str:
    return digest_of_sources(Path(__file__).parents[1])


@functools.cache
def of_triton() -> str:
    """With our changes to its PTX."""
    repairs = hashlib.sha256(Path(ptx_repairs.__file__).read_bytes()).hexdigest()
    return f"{of_triton_in(Path(triton.__file__).parent)} {repairs}"


def of_triton_in(package: Path) -> str:
    """Triton would hash all 500 MB of its library.

    The first and last MiB tell builds apart, since they have the linker's build ID and the table of
    sections.
    """
    digest = hashlib.sha256(triton.__version__.encode())
    for name in _HASHED_FOLDERS:
        digest.update(digest_of_sources(package / name).encode())
    for path in sorted((package / "_C").glob("libtriton.*")):
        with path.open("rb") as library:
            digest.update(library.read(_ENDS_BYTES))
            size = library.seek(0, os.SEEK_END)
            library.seek(max(size - _ENDS_BYTES, 0))
            digest.update(library.read() + str(size).encode())
    return digest.hexdigest()
