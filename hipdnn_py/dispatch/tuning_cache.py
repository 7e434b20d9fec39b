"""Tuning results on disk: one small JSON file for each problem, replaced atomically."""

import contextlib
import hashlib
import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import attrs
import cattrs
import platformdirs
import torch

from hipdnn_py.common.files import write_atomically
from hipdnn_py.dispatch.key import MALFORMED, KernelKey, json_converter
from hipdnn_py.dispatch.structure import structure_of
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.problems import Problem
from hipdnn_py.ir.values import TensorSpec

# Every later release must read this format and the earlier ones, and spell their subjects the same.
_FORMAT = 2


@attrs.frozen
class _Result:
    format: int
    subject: str
    kernel: KernelKey


class Entry:
    """The place of one problem's result."""

    def __init__(
        self, problem: Problem, tensors: Sequence[TensorSpec], backend: str, target: Target
    ) -> None:
        chip = torch.cuda.get_device_name(target.device) if target.is_gpu else target.arch
        structure = json.dumps(structure_of(problem, tensors), separators=(",", ":"))
        layouts = [
            f"{t.data_type.name} {list(t.dims)} {list(t.effective_strides)}" for t in tensors
        ]
        # How each format spells the problem, from the newest.
        self._subjects = {
            2: " | ".join([backend, chip, structure]),
            1: " | ".join([backend, chip, problem.describe(), *layouts]),
        }

    def load(self) -> KernelKey | None:
        """None if the result is absent, damaged, or in a format of the future."""
        for number, subject in self._subjects.items():
            for path in _paths_of(subject):
                with contextlib.suppress(OSError, *MALFORMED, cattrs.ForbiddenExtraKeysError):
                    result = json_converter().structure(json.loads(path.read_bytes()), _Result)
                    if (result.format, result.subject) == (number, subject):
                        return result.kernel
        return None

    def store(self, winner: KernelKey) -> None:
        result = _Result(format=_FORMAT, subject=self._subjects[_FORMAT], kernel=winner)
        text = json.dumps(json_converter().unstructure(result), indent=2) + "\n"
        path = _paths_of(result.subject)[0]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text.encode())
        except OSError as failure:
            warnings.warn(f"the tuning result is not remembered: {failure}", RuntimeWarning, 2)


def _paths_of(subject: str) -> list[Path]:
    """Where its result may be. A new one goes to the first."""
    name = Path("tuning", f"{hashlib.sha256(subject.encode()).hexdigest()}.json")
    if chosen := os.environ.get("HIPDNN_PY_CACHE_DIR"):
        return [chosen / name]
    # Results of format 1 lie in Linux's cache folder on macOS and Windows too.
    as_on_linux = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hipdnn_py")
    return [platformdirs.user_cache_path("hipdnn_py", appauthor=False) / name, as_on_linux / name]
