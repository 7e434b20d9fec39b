"""Writing files, and telling whether they have changed."""

import hashlib
import tempfile
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """A reader finds the old file or the new one, whole. A failure leaves the old one."""
    with tempfile.TemporaryDirectory(dir=path.parent) as private:
        draft = Path(private, "draft")
        draft.write_bytes(data)
        draft.replace(path)


def digest_of_sources(folder: Path) -> str:
    """Of all the Python files in it, at any depth."""
    paths = sorted(folder.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
