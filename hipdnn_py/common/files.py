"""Writing files."""

import tempfile
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """A reader finds the old file or the new one, whole. A failure leaves the old one."""
    with tempfile.TemporaryDirectory(dir=path.parent) as private:
        draft = Path(private, "draft")
        draft.write_bytes(data)
        draft.replace(path)
