"""The name of one kernel."""

import enum
import functools
import json
import types
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.ir import sizes

if TYPE_CHECKING:
    import cattrs

# What `json_converter` and the JSON parser raise for data of the wrong form.
MALFORMED = (ValueError, TypeError, AttributeError, KeyError, OverflowError, RecursionError)


class KeyPart(types.SimpleNamespace):
    """A key's signature or algorithm: read-only fields, and an `identifier` that spells them.

    It is a plain copy of an engine's record, so a key loads and compares without its backend.
    """

    identifier: str

    @staticmethod
    def of(record: Any) -> "KeyPart":
        """From a mapping or a frozen attrs record, either of which has an `identifier`."""
        if isinstance(record, KeyPart):
            return record
        if not isinstance(record, Mapping):
            record = sizes.estimated(record) if sizes.is_tracing() else record
            record = {**attrs.asdict(record, recurse=False), "identifier": record.identifier}
        fields = {name: _plain(record[name]) for name in sorted(record) if name != "identifier"}
        return KeyPart(identifier=record["identifier"], **fields)

    @property
    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "identifier"}

    def _stated(self) -> frozenset[tuple[str, object]]:
        """A field that is False counts as absent, so a stored key outlasts a new flag."""
        return frozenset(item for item in vars(self).items() if item[1] is not False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KeyPart) and self._stated() == other._stated()

    def __ne__(self, other: object) -> bool:  # `SimpleNamespace` has one of its own.
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._stated())

    def __setattr__(self, name: str, value: object) -> None:
        raise attrs.exceptions.FrozenInstanceError


def _plain(value: object) -> object:
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    return value.name if isinstance(value, enum.Enum) else value


def _as_part(record: object) -> KeyPart:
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

    def to_dict(self) -> dict[str, object]:
        """The key as the data that `to_json` writes."""
        return dict(json_converter().unstructure(self))

    def to_json(self) -> str:
        """The key as text, which `from_json` reads in any process."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> "KernelKey":
        """The key that `to_json` wrote. Any other text raises a `HipdnnError`."""
        import cattrs

        try:
            key = json_converter().structure(json.loads(text), cls)
            hash(key)  # A field that holds a JSON object has no hash.
        except (*MALFORMED, cattrs.ForbiddenExtraKeysError) as failure:
            message = f"the text is no kernel key ({type(failure).__name__}: {failure})"
            raise HipdnnError(ErrorCode.INVALID_VALUE, message) from failure
        return key


@functools.cache
def json_converter() -> "cattrs.Converter":
    """Between JSON's data and keys, or records that hold them."""
    import cattrs  # Only programs that save or load pay for its import.

    converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
    converter.register_structure_hook(KeyPart, lambda fields, _: KeyPart.of({**fields}))
    converter.register_unstructure_hook(KeyPart, lambda part: dict(vars(part)))
    return converter
