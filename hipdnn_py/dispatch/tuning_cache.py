"""Tuning results on disk: one small JSON file for each problem, replaced atomically."""

import contextlib
import hashlib
import json
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs
import torch

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.structure import structure_of
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import HipdnnError
from hipdnn_py.ir.problems import Problem
from hipdnn_py.ir.values import TensorSpec

# Every later release must read this format and the earlier ones, and spell their subjects the same.
_FORMAT = 2
_DAMAGE = (OSError, ValueError, LookupError, TypeError, RecursionError, HipdnnError)


def _directory() -> Path:
    if chosen := os.environ.get("HIPDNN_PY_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hipdnn_py")


def _path_of(subject: str) -> Path:
    return _directory() / "tuning" / f"{hashlib.sha256(subject.encode()).hexdigest()}.json"


@attrs.frozen
class Entry:
    subjects: Mapping[int, str]  # How each format spells the problem, from the newest.

    @classmethod
    def of(
        cls, problem: Problem, tensors: Sequence[TensorSpec], backend: str, target: Target
    ) -> "Entry":
        chip = torch.cuda.get_device_name(target.device) if target.is_gpu else target.arch
        structure = json.dumps(structure_of(problem, tensors), separators=(",", ":"))
        layouts = [
            f"{t.data_type.name} {list(t.dims)} {list(t.effective_strides)}" for t in tensors
        ]
        spellings = {2: [structure], 1: [problem.describe(), *layouts]}
        return cls(
            {number: " | ".join([backend, chip, *parts]) for number, parts in spellings.items()}
        )

    def load(self) -> KernelKey | None:
        """None if the entry is absent, damaged, or in a format of the future."""
        for number, subject in self.subjects.items():
            with contextlib.suppress(*_DAMAGE):
                stored = json.loads(_path_of(subject).read_bytes())
                if (stored["format"], stored["subject"]) == (number, subject):
                    return KernelKey.from_json(json.dumps(stored["kernel"]))
        return None

    def store(self, winner: KernelKey) -> None:
        subject = self.subjects[_FORMAT]
        path = _path_of(subject)
        stored = {"format": _FORMAT, "subject": subject, "kernel": winner.to_dict()}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as private:
                draft = Path(private, "entry")
                draft.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
                draft.replace(path)
        except OSError as failure:
            warnings.warn(f"the tuning result is not remembered: {failure}", RuntimeWarning, 2)
