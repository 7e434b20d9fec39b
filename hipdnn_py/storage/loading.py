"""From JSON text, which anyone may have written, to nodes. It only ever fills in known fields."""

import contextlib
import enum
import json
import numbers
from collections.abc import Collection, Iterator
from typing import Any

from hipdnn_py.errors import ErrorCode, HipdnnError, require
from hipdnn_py.ir.values import as_scalar
from hipdnn_py.ops.attention.score_mod import ScoreMod
from hipdnn_py.ops.attributes import GraphAttributes, Inputs, Outputs, accepted_types
from hipdnn_py.ops.base import NODE_CLASSES
from hipdnn_py.ops.topology import AnyNode
from hipdnn_py.storage import schema
from hipdnn_py.tensor import TensorAttributes

_MAX_NESTING = 16
_TOO_DEEP = f"its lists and objects nest deeper than the limit of {_MAX_NESTING}"
_NOT_FINITE = ("inf", "-inf", "nan")


def parts_of(text: str | bytes) -> tuple[GraphAttributes, list[AnyNode]]:
    kind = type(text).__name__
    require(isinstance(text, str | bytes), f"a saved graph is text or bytes, not a {kind}")
    schema.check_length(text)
    with _within("the saved graph"):
        saved = _parsed(text)
        _check_format(saved)
        _check_keys(saved, ("format", "version", "graph", "tensors", "nodes"))
        reader = _Reader(saved["graph"], saved["tensors"])
        return reader.settings, reader.nodes(saved["nodes"], NODE_CLASSES)


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except HipdnnError as failure:
        raise HipdnnError(failure.code, f"{place}: {failure.err_msg}") from None
    except (ValueError, OverflowError) as failure:
        raise HipdnnError(ErrorCode.INVALID_VALUE, f"{place}: {failure}") from None


def _parsed(text: str | bytes) -> Any:
    try:
        with _within("it is no JSON"):
            bare = text.removeprefix("\ufeff") if isinstance(text, str) else text
            saved = json.loads(bare, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise HipdnnError(ErrorCode.INVALID_VALUE, _TOO_DEEP) from None
    level = [saved]
    for _ in range(_MAX_NESTING):
        lists = (one.values() if isinstance(one, dict) else one for one in _containers(level))
        level = [member for members in lists for member in members]
    require(not _containers(level), _TOO_DEEP)
    return saved


def _containers(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, list | dict)]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Else the order of keys would matter."""
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"an object has the key {key!r:.60} twice")
        record[key] = value
    return record


def _check_format(saved: Any) -> None:
    is_ours = isinstance(saved, dict) and saved.get("format") == schema.FORMAT
    require(is_ours, f'it lacks "format": "{schema.FORMAT}", so to_json did not write it')
    version = saved.get("version")
    require(type(version) is int and version > 0, f"its version is {version!r:.60}")
    require(
        version <= schema.VERSION,
        f"it has format version {version}, and this release reads up to {schema.VERSION}; "
        "upgrade hipdnn_py",
    )


def _check_is(value: Any, *kinds: type) -> None:
    is_number_for_flag = isinstance(value, bool) and bool not in kinds
    needed = "a number" if numbers.Real in kinds else f"of type {kinds[0].__name__}"
    require(
        isinstance(value, kinds) and not is_number_for_flag,
        f"it is {value!r:.60}, and must be {needed}",
    )


def _check_keys(record: Any, keys: Collection[str], *, all_needed: bool = True) -> None:
    _check_is(record, dict)
    for key in record:
        require(key in keys, f"it has the unknown field {key!r:.60}")
    for key in keys if all_needed else ():
        require(key in record, f"it lacks the field {key!r}")


class _Reader:
    def __init__(self, settings: Any, tensors: Any) -> None:
        self._tensors: list[TensorAttributes] = []
        with _within("graph"):
            self.settings = GraphAttributes(**self._fields(settings, GraphAttributes))
        with _within("tensors"):
            _check_is(tensors, list)
        for position, record in enumerate(tensors):
            with _within(f"tensor {position}"):
                self._tensors.append(self._new_tensor(record))

    def nodes(self, records: Any, ops: Collection[str]) -> list[Any]:
        with _within("nodes"):
            _check_is(records, list)
        nodes = []
        for position, record in enumerate(records):
            with _within(f"node {position}"):
                nodes.append(self._new_node(record, ops))
        return nodes

    def _new_tensor(self, record: Any) -> TensorAttributes:
        tensor = TensorAttributes(**self._fields(record, TensorAttributes))
        if "value" in record:
            require(tensor.value is not None, "value: it is null, and a constant needs a number")
            as_scalar(tensor.value, tensor.data_type)
        return tensor

    def _new_node(self, record: Any, ops: Collection[str]) -> AnyNode:
        _check_is(record, dict)
        op = record.pop("op", None)
        require(
            isinstance(op, str) and op in ops,
            f"its op is {op!r:.60}; here it can be {', '.join(sorted(ops))}",
        )
        kind = schema.attributes_class(NODE_CLASSES[op])
        fields = self._fields(record, kind)
        node: Any = NODE_CLASSES[op](kind(**fields), self.settings)
        for option in schema.SCORE_MODS:
            if fields.get(option):
                node.score_mods[option] = fields[option]
        return node  # type: ignore[no-any-return]

    def _fields(self, record: Any, kind: type) -> dict[str, Any]:
        known, values = schema.saved_fields(kind), {}
        _check_keys(record, known, all_needed=False)
        for key, value in record.items():
            with _within(key):
                values[key] = self._value(value, known[key])
        return values

    def _value(self, value: Any, field: Any) -> Any:
        if schema.is_tensor_field(field):
            return self._tensor(value)
        if field.type in (Inputs, Outputs):
            _check_is(value, list)
            return [self._tensor(position) for position in value]
        if field.name in schema.SCORE_MODS:
            _check_keys(value, ("scores", "nodes", "result"))
            nodes = self.nodes(value["nodes"], ["POINTWISE"])
            return ScoreMod(self._tensor(value["scores"]), nodes, self._tensor(value["result"]))
        kinds = accepted_types(field.type)
        if issubclass(kinds[0], enum.Enum):
            choices = list(kinds[0].__members__)
            require(value in choices, f"it is {value!r:.60}; it can be {', '.join(choices)}")
            return kinds[0][value]
        if numbers.Real in kinds and value in _NOT_FINITE:
            return float(value)
        _check_is(value, *kinds)
        if numbers.Real in kinds and value is not None:
            float(value)  # Raises for an integer that no float can hold.
        if field.name == "slices":
            require(all(isinstance(p, list) and len(p) == 3 for p in value), "each needs 3 entries")
            return [slice(*part) for part in value]
        return value

    def _tensor(self, position: Any) -> TensorAttributes:
        require(
            type(position) is int and 0 <= position < len(self._tensors),
            f"it is {position!r:.60}, and must be the position of a tensor listed before it",
        )
        return self._tensors[position]  # type: ignore[no-any-return]
