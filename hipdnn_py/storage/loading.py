"""From JSON text, which anyone may have written, to nodes. It only ever fills in known fields."""

import contextlib
import contextvars
import enum
import functools
import json
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, get_args

import attrs
import cattrs

from hipdnn_py.errors import HipdnnError, refuse, require
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.values import as_scalar
from hipdnn_py.ops.attention.score_mod import MODIFIERS, InnerNode, ScoreMod
from hipdnn_py.ops.attributes import GraphAttributes, Input, Inputs, Output, Outputs, accepted_types
from hipdnn_py.ops.base import NODE_CLASSES, AnyNode
from hipdnn_py.storage import saved_sizes, schema
from hipdnn_py.tensor import TensorAttributes

T = TypeVar("T")

_MAX_NESTING = 16
_TOO_DEEP = f"its lists and objects nest deeper than the limit of {_MAX_NESTING}"
_CONVERTER = cattrs.Converter(use_alias=True, forbid_extra_keys=True, detailed_validation=False)
# The settings and the tensors so far of the file that is being read. Later records refer to them.
_READ = contextvars.ContextVar[tuple[GraphAttributes, list[TensorAttributes]]]("read")


@attrs.frozen
class _File:
    format: str
    version: int
    graph: GraphAttributes
    tensors: list[object]
    nodes: list[object]


def parts_of(text: str | bytes) -> tuple[GraphAttributes, list[AnyNode]]:
    kind = type(text).__name__
    require(isinstance(text, str | bytes), f"a saved graph is text or bytes, not a {kind}")
    schema.check_length(text)
    with _within("the saved graph"):
        data = _parsed(text)
        _check_format(data)
        with _within("sizes"):
            data = saved_sizes.with_sizes(_checked(data, dict))
        file = _record(data, _File)
        return file.graph, contextvars.copy_context().run(_contents, file)


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except HipdnnError as failure:
        raise HipdnnError(failure.code, f"{place}: {failure.err_msg}") from None
    except (ValueError, OverflowError) as failure:
        refuse(f"{place}: {failure}")


def _parsed(text: str | bytes) -> object:
    try:
        with _within("it is no JSON"):
            bare = text.removeprefix("\ufeff") if isinstance(text, str) else text
            data = json.loads(bare, object_pairs_hook=_without_repeats)
    except RecursionError:
        refuse(_TOO_DEEP)
    level = [data]
    for _ in range(_MAX_NESTING + 1):
        containers = [value for value in level if isinstance(value, list | dict)]
        lists = (one.values() if isinstance(one, dict) else one for one in containers)
        level = [member for members in lists for member in members]
    require(not containers, _TOO_DEEP)
    return data


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Else the order of keys would matter."""
    record = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"an object has the key {key!r:.60} twice")
        record[key] = value
    return record


def _check_format(data: object) -> None:
    if not (isinstance(data, dict) and data.get("format") == schema.FORMAT):
        refuse(f'it lacks "format": "{schema.FORMAT}", so to_json did not write it')
    version = data.get("version")
    if type(version) is not int or version < 1:
        refuse(f"its version is {version!r:.60}")
    require(
        version <= schema.VERSION,
        f"it has format version {version}, and this release reads up to {schema.VERSION}; "
        "upgrade hipdnn_py",
    )


def _contents(file: _File) -> list[AnyNode]:
    tensors: list[TensorAttributes] = []
    _READ.set((file.graph, tensors))
    for position, data in enumerate(file.tensors):
        with _within(f"tensor {position}"):
            tensors.append(tensor := _record(data, TensorAttributes))
            if "value" in _checked(data, dict):
                require(tensor.value is not None, "value: it is null; a constant needs a number")
                as_scalar(tensor.value, tensor.data_type)
    return list(_nodes(file.nodes, NODE_CLASSES))


def _nodes(records: object, ops: Mapping[str, type[AnyNode]]) -> Iterator[AnyNode]:
    settings, _ = _READ.get()
    for position, data in enumerate(_checked(records, list)):
        with _within(f"node {position}"):
            op = _checked(data, dict).pop("op", None)
            if not (isinstance(op, str) and op in ops):
                refuse(f"its op is {op!r:.60}; here it can be {', '.join(sorted(ops))}")
            node = ops[op](_record(data, ops[op].attributes_class()), settings)
            for option in MODIFIERS:
                if option in data:
                    node.score_mods[option] = getattr(node.attributes, option)  # type: ignore[attr-defined]
        yield node


def _record(data: object, kind: type[T]) -> T:
    try:
        return _CONVERTER.structure(_checked(data, dict), kind)
    except cattrs.ForbiddenExtraKeysError as failure:
        refuse(f"it has the unknown field {min(failure.extra_fields)!r:.60}")
    except KeyError as missing:
        refuse(f"it lacks the field {missing}")


@_CONVERTER.register_structure_hook_factory(attrs.has)
def _structure_function(kind: type[T]) -> Callable[[dict[str, object], type[T]], T]:
    fields = list(schema.saved_fields(kind).values())
    hooks: dict[str, Any] = {
        field.name: cattrs.override(struct_hook=functools.partial(_value, field))
        for field in fields
    }
    return cattrs.gen.make_dict_structure_fn_from_attrs(fields, kind, _CONVERTER, **hooks)


def _value(field: "attrs.Attribute[object]", value: object, annotation: object) -> object:
    """Stricter than cattrs's own hooks, which would take "no" for True and 2.5 for 2."""
    with _within(str(field.alias)):
        if annotation in (Input, Output, TensorAttributes) or field.name == "ragged_offset":
            return _tensor_at(value)
        if annotation in (Inputs, Outputs):
            return [_tensor_at(position) for position in _checked(value, list)]
        if annotation is GraphAttributes:
            return _record(value, GraphAttributes)
        if field.name in MODIFIERS:
            return _record(value, ScoreMod)
        if field is attrs.fields(ScoreMod).nodes:
            return list(_nodes(value, {kind.op: kind for kind in get_args(InnerNode)}))
        kinds = accepted_types(annotation)
        if issubclass(kinds[0], enum.Enum):
            choices = list(kinds[0].__members__)
            require(value in choices, f"it is {value!r:.60}; it can be {', '.join(choices)}")
            return kinds[0][str(value)]
        if numbers.Real in kinds and value in ("inf", "-inf", "nan"):
            return float(str(value))
        checked = _checked(value, *kinds)
        if numbers.Real in kinds and not isinstance(checked, Size | None):
            float(checked)  # Raises for an integer that no float can hold.
        if field.name == "slices":
            are_triples = all(isinstance(part, list) and len(part) == 3 for part in checked)
            require(are_triples, "each needs 3 entries")
            return [slice(*part) for part in checked]
        return checked


def _tensor_at(position: object) -> TensorAttributes:
    _, tensors = _READ.get()
    if type(position) is not int or not 0 <= position < len(tensors):
        refuse(f"it is {position!r:.60}, and must be the position of a tensor listed before it")
    return tensors[position]


def _checked(value: object, *kinds: type) -> Any:
    is_flag_for_number = isinstance(value, bool) and bool not in kinds
    if is_flag_for_number or not isinstance(value, kinds):
        needed = "a number" if numbers.Real in kinds else f"of type {kinds[0].__name__}"
        refuse(f"it is {value!r:.60}, and must be {needed}")
    return value
