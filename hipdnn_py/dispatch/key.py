"""The name of one kernel."""

import enum
import json
from collections.abc import Mapping
from typing import Any

import attrs

from hipdnn_py.errors import ErrorCode, HipdnnError


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    return value.name if isinstance(value, enum.Enum) else value


@attrs.frozen
class KeyPart:
    """Named values, which read as attributes. They are plain data, so any key loads from JSON."""

    identifier: str
    fields: tuple[tuple[str, Any], ...]

    @classmethod
    def of(cls, record: Any) -> "KeyPart":
        """From a mapping or a frozen attrs record, either of which has an `identifier`."""
        if isinstance(record, KeyPart):
            return record
        if not isinstance(record, Mapping):
            record = {**attrs.asdict(record, recurse=False), "identifier": record.identifier}
        fields = ((name, _plain(record[name])) for name in sorted(record) if name != "identifier")
        return cls(record["identifier"], tuple(fields))

    def __getattr__(self, name: str) -> Any:
        values = dict(object.__getattribute__(self, "fields"))
        if name not in values:
            raise AttributeError(f"this part of a key has no {name!r}; it has {list(values)}")
        return values[name]

    def to_dict(self) -> dict[str, Any]:
        return {"identifier": self.identifier, **dict(self.fields)}


def _as_part(record: Any) -> KeyPart:
    return KeyPart.of(record)


@attrs.frozen
class KernelKey:
    """What a kernel computes (`signature`), how (`algorithm`), and for which chip (`arch`).

    Sizes are run-time arguments, and no part of the key.
    """

    backend: str
    signature: KeyPart = attrs.field(converter=_as_part)
    algorithm: KeyPart = attrs.field(converter=_as_part)
    arch: str

    @property
    def identifier(self) -> str:
        """The signature and the algorithm, for people to read."""
        return f"{self.signature.identifier}_{self.algorithm.identifier}"

    def to_dict(self) -> dict[str, Any]:
        parts = {"signature": self.signature.to_dict(), "algorithm": self.algorithm.to_dict()}
        return {"backend": self.backend, **parts, "arch": self.arch}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> "KernelKey":
        try:
            key = cls(**json.loads(text))
            hash(key)
        except (ValueError, TypeError, KeyError, RecursionError) as failure:
            message = f"the text is no kernel key ({type(failure).__name__}: {failure})"
            raise HipdnnError(ErrorCode.INVALID_VALUE, message) from failure
        return key
