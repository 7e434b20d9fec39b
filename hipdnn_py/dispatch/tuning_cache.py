"""Tuning results on disk: one small JSON file for each problem, replaced atomically."""

import hashlib
import json
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import attrs
import torch

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import HipdnnError
from hipdnn_py.ir.problems import Problem
from hipdnn_py.ir.values import TensorSpec

# Every later release must read this format, and must spell a problem's `subject` the same.
_FORMAT = 1


def _directory() -> Path:
    if chosen := os.environ.get("HIPDNN_PY_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hipdnn_py")


@attrs.frozen
class Entry:
    subject: str

    @classmethod
    def of(
        cls, problem: Problem, tensors: Sequence[TensorSpec], backend: str, target: Target
    ) -> "Entry":
        chip = torch.cuda.get_device_name(target.device) if target.is_gpu else target.arch
        layouts = [
            f"{t.data_type.name} {list(t.dims)} {list(t.effective_strides)}" for t in tensors
        ]
        return cls(" | ".join([backend, chip, problem.describe(), *layouts]))

    @property
    def path(self) -> Path:
        return _directory() / "tuning" / f"{hashlib.sha256(self.subject.encode()).hexdigest()}.json"

    def load(self) -> KernelKey | None:
        """None if the entry is absent, damaged, or in a format of the future."""
        try:
            stored = json.loads(self.path.read_bytes())
            if (stored["format"], stored["subject"]) == (_FORMAT, self.subject):
                return KernelKey.from_json(json.dumps(stored["kernel"]))
        except (OSError, ValueError, LookupError, TypeError, RecursionError, HipdnnError):
            pass
        return None

    def store(self, winner: KernelKey) -> None:
        stored = {"format": _FORMAT, "subject": self.subject, "kernel": winner.to_dict()}
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.path.parent) as private:
                draft = Path(private, "entry")
                draft.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
                draft.replace(self.path)
        except OSError as failure:
            warnings.warn(f"the tuning result is not remembered: {failure}", RuntimeWarning, 2)
