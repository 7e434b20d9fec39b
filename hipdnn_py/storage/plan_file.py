"""The file of a saved plan. It is a zip archive, whose checksums show any damage."""

import contextlib
import enum
import io
import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import attrs

from hipdnn_py.common.files import write_atomically
from hipdnn_py.dispatch import launches
from hipdnn_py.dispatch.key import KernelKey, KeyPart
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import HipdnnError, quoted, refuse, require
from hipdnn_py.ir.sizes import Ratio, Size, Symbol
from hipdnn_py.ir.sizes.guard_table import GuardTable
from hipdnn_py.ir.sizes.size import from_terms
from hipdnn_py.ir.sizes.terms import Atom
from hipdnn_py.runtime.saved_plan import SavedPlan, SavedStep, SavedVariant
from hipdnn_py.version import __version__

File = str | os.PathLike[str] | BinaryIO

_MOST_BYTES = 2**30
# Every later release must find the graph. The other members are for the release that wrote them.
_GRAPH, _RELEASE, _PLAN = "graph.json", "release.txt", "plan.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, ValueError, OSError)

_RECORDS = (
    *(SavedPlan, SavedVariant, SavedStep, GuardTable, KernelKey, Atom, Symbol, Ratio),
    *(launches.BinaryLaunch, launches.Binary, launches.Parameter, launches.TensorMap),
)
# How to make each kind of value from its members.
_MAKERS: dict[str, Callable[..., object]] = {
    **{record.__name__: record for record in _RECORDS},
    **{kind.__name__: kind.__getitem__ for kind in (launches.Source, launches.CType)},
    "tuple": lambda *members: members,
    "KeyPart": lambda *items: KeyPart(**dict(items)),
    "Size": from_terms,
}


class Contents(NamedTuple):
    label: str
    graph: bytes  # As `to_json` writes it.
    release: str
    plan: SavedPlan | None  # None if another release wrote it.

    def plan_for(self, target: Target) -> SavedPlan | None:
        """None, with a warning, if the graph must be built again."""
        if self.plan is None:
            cause = f"was saved by release {self.release!r:.20}, and this is {__version__}"
        elif self.plan.arch != target.arch:
            cause = f"is for {self.plan.arch}, and not for {target.arch}"
        else:
            return self.plan
        warnings.warn(f"{self.label} {cause}, so its graph is built again", RuntimeWarning, 3)
        return None


def write(file: File, graph: str, plan: SavedPlan) -> None:
    table = _Table()
    table.add(plan)
    texts = {_GRAPH: graph, _RELEASE: __version__, _PLAN: json.dumps(table.entries)}
    members = {name: text.encode() for name, text in texts.items()} | table.binaries
    _check_size(sum(map(len, members.values())), "the plan")
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)  # No date, so that equal plans compare.
    if isinstance(file, str | os.PathLike):
        write_atomically(Path(file), data.getvalue())
    else:
        file.write(data.getvalue())


def read(file: File) -> Contents:
    is_path = isinstance(file, str | os.PathLike)
    require(
        is_path or hasattr(file, "seek"), f"a plan is a path or a binary file, not {type(file)}"
    )
    label = _label_of(file)
    with open(file, "rb") if is_path else contextlib.nullcontext(file) as opened:  # type: ignore[arg-type]
        try:
            with zipfile.ZipFile(opened) as archive:
                return _contents(archive, label)
        except HipdnnError:
            raise
        except (*_DAMAGE, TypeError) as failure:
            refuse(f"{label} is damaged, or save_plan did not write it ({failure})")


def _label_of(file: File) -> str:
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return "the plan" if name is None else f"plan {quoted(str(name))}"


def _check_size(size: int, label: str) -> None:
    require(size <= _MOST_BYTES, f"{label} is larger than the limit of 1 GiB")


def _contents(archive: zipfile.ZipFile, label: str) -> Contents:
    _check_size(sum(member.file_size for member in archive.infolist()), label)
    graph, release = archive.read(_GRAPH), archive.read(_RELEASE).decode()
    if release != __version__:
        return Contents(label, graph, release, None)
    values: list[object] = []
    for entry in json.loads(archive.read(_PLAN)):
        match entry:
            case ["bytes", name]:
                values.append(archive.read(name))
            case [kind, *members]:
                values.append(_MAKERS[kind](*[values[position] for position in members]))
            case _:
                values.append(entry)
    if not isinstance(values[-1], SavedPlan):
        raise ValueError(f"{_PLAN} holds no plan")
    return Contents(label, graph, release, values[-1])


class _Table:
    """Each distinct value once, since variants share most of theirs.

    An entry is a scalar, or a list with a kind and the positions of its members, which come first.
    """

    def __init__(self) -> None:
        self.entries: list[object] = []
        self.binaries: dict[str, bytes] = {}
        self._positions: dict[object, int] = {}

    def add(self, value: object) -> int:
        if isinstance(value, bytes):
            if value not in self._positions:
                self.binaries[name := f"kernels/{len(self.binaries)}.bin"] = value
                self._positions[value] = len(self.entries)
                self.entries.append(["bytes", name])
            return self._positions[value]
        members = _members_of(value)
        entry = value if members is None else [type(value).__name__, *map(self.add, members)]
        position = self._positions.setdefault(repr(entry), len(self.entries))
        if position == len(self.entries):
            self.entries.append(entry)
        return position


def _members_of(value: object) -> tuple[object, ...] | None:
    match value:
        case Size():
            return value.terms, value.value
        case enum.Enum():
            return (value.name,)
        case KeyPart():
            return tuple(vars(value).items())
        case tuple():
            return value
    return attrs.astuple(value, recurse=False) if attrs.has(type(value)) else None  # type: ignore[arg-type]
