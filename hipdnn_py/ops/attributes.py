"""What the attributes of all ops share: ports found from annotations, and fields as keywords."""

import copy
import difflib
import functools
import numbers
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, TypeVar

import attrs

from hipdnn_py.common.fields import Accessors, as_name, flag_field
from hipdnn_py.dtypes import DataType, as_data_type
from hipdnn_py.errors import refuse, require
from hipdnn_py.tensor import TensorAttributes

# A field's annotation makes it a port. All other fields are options.
Input = Annotated[TensorAttributes | None, "input"]
Output = Annotated[TensorAttributes | None, "output"]
# These take any number of tensors, which a node lists as `name_0`, `name_1` and so on.
Inputs = Annotated[Sequence[TensorAttributes], "input"]
Outputs = Annotated[Sequence[TensorAttributes], "output"]


@attrs.define(eq=False)
class GraphAttributes(Accessors):
    """Default types for tensors and nodes. `strict_hipdnn` refuses what hipDNN refuses."""

    name: str = attrs.field(default="", converter=as_name)
    io_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    intermediate_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    compute_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    strict_hipdnn: bool = flag_field()

    def fill_missing_properties(self, other: "GraphAttributes") -> "GraphAttributes":
        """Take over from `other` whatever is still unset."""
        for field in attrs.fields(GraphAttributes):
            if getattr(self, field.name) == field.default:
                setattr(self, field.name, getattr(other, field.name))
        return self


@attrs.define(kw_only=True)
class OpAttributes(Accessors):
    """An op's ports and options. Its fields are also the keywords of the op's `Graph` method."""

    # Keywords that pass a tuple to a setter of several fields, each with the tuple's form.
    _tuple_options: ClassVar[Mapping[str, str]] = {}
    _ports_that_take_numbers: ClassVar[tuple[str, ...]] = ()
    # Other libraries' keywords, for which the nearest spelling would be a bad hint.
    _hints: ClassVar[Mapping[str, str]] = {}

    name: str = ""
    compute_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)


A = TypeVar("A", bound=OpAttributes)


def apply_keywords(kind: type[A], attributes: A | None, keywords: Mapping[str, Any]) -> A:
    """A copy of `attributes`, or the defaults, with `keywords` set on top."""
    require(
        attributes is None or isinstance(attributes, kind),
        f"the attributes are of type {type(attributes).__name__}; they must be {kind.__name__}",
    )
    result = copy.copy(attributes) if attributes is not None else kind()
    for name, value in attrs.asdict(result, recurse=False).items() if attributes else ():
        if isinstance(value, list):
            setattr(result, name, value.copy())
    known = [*attrs.fields_dict(kind), *kind._aliases, *kind._tuple_options]
    for keyword, value in keywords.items():
        if keyword not in known:
            spelt_alike = difflib.get_close_matches(keyword, known, n=1)
            nearest = kind._hints.get(keyword) or next(iter(spelt_alike), None)
            hint = f"; did you mean {nearest!r}?" if nearest else ""
            raise TypeError(f"{kind.__name__} has no option {keyword!r}{hint}")
        if keyword not in kind._tuple_options:
            getattr(result, f"set_{keyword}")(value.copy() if isinstance(value, list) else value)
        elif value is not None:
            form = kind._tuple_options[keyword]
            is_tuple = isinstance(value, tuple | list)
            require(is_tuple, f"{keyword} is {value!r}; it must be a tuple: {form}")
            getattr(result, f"set_{keyword}")(*value)
    return result


def is_stated(record: Any, field: Any) -> bool:
    """Whether a field differs from its default. NumPy's numbers do not compare with a tuple."""
    value = getattr(record, field.name)
    return type(value) is not type(field.default) or value != field.default


@functools.cache
def accepted_types(annotation: Any) -> tuple[type, ...]:
    """The classes that a field's value may have, NumPy's numbers included."""
    if typing.get_origin(annotation) is Annotated:
        annotation = typing.get_args(annotation)[0]
    widened: dict[type, type] = {int: numbers.Integral, float: numbers.Real}
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    choices = typing.get_args(annotation) if is_union else (annotation,)
    return tuple(widened.get(choice, typing.get_origin(choice) or choice) for choice in choices)


@functools.cache
def port_fields(kind: type) -> list[tuple[str, bool]]:
    """The name of each port, and whether it is an input."""
    ports = [one for one in attrs.fields(kind) if one.type in (Input, Output, Inputs, Outputs)]
    return [(port.name, port.type in (Input, Inputs)) for port in ports]


def check_field_types(attributes: OpAttributes) -> None:
    for field in attrs.fields(type(attributes)):
        value = getattr(attributes, field.name)
        accepted = accepted_types(field.type)
        if not isinstance(value, accepted):
            needed = accepted[0].__name__
            if TensorAttributes in accepted:
                needed = "a graph tensor, such as graph.tensor_like returns"
            if accepted[0] is Sequence:
                needed = field.metadata.get("form", "a sequence")
            refuse(f"{field.name} is of type {type(value).__name__}; it must be {needed}")
        if field.type in (Inputs, Outputs) and isinstance(value, Sequence):
            are_tensors = all(isinstance(member, TensorAttributes) for member in value)
            require(are_tensors, f"{field.name} must hold only graph tensors")
        if isinstance(value, int) and numbers.Real in accepted:
            require(abs(value) <= sys.float_info.max, f"{field.name} is too large for a float")
