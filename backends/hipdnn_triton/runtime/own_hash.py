"""Triton's hash of its own files, kept on disk between processes.

It is part of the key of every kernel, so that a changed Triton never trusts a stale cache. To read
those 500 MB would be half of a first build from disk.
"""

import functools
import hashlib
from pathlib import Path

import triton
from triton.runtime import cache

_HASHED_FOLDERS = ("_C", "backends", "compiler", "language", "runtime")
_FILE_NAME = "triton_key.txt"


def keep_on_disk() -> None:
    """Triton's keys stay the same. Any change to a file gives it another `st_ctime`."""
    computed = cache.triton_key

    @functools.cache
    def triton_key() -> str:
        folder = cache.get_cache_manager(state_of_files(Path(triton.__file__).parent))
        if path := folder.get_file(_FILE_NAME):
            return Path(path).read_text()
        key: str = computed()
        folder.put(key, _FILE_NAME, binary=False)
        return key

    cache.triton_key = triton_key


def state_of_files(package: Path) -> str:
    folders = (package / name for name in _HASHED_FOLDERS)
    paths = [path for one in folders for kind in ("*.py", "*.so") for path in one.rglob(kind)]
    states = sorted((str(path), (s := path.stat()).st_size, s.st_ctime_ns) for path in paths)
    return hashlib.sha256(repr([triton.__version__, states]).encode()).hexdigest()
