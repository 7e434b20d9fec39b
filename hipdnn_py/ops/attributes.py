"""What the attributes of all ops share: ports found from annotations, and fields as keywords."""

import copy
import difflib
import functools
import inspect
import numbers
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, TypeVar

import attrs
from typing_extensions import Self

from hipdnn_py.common.fields import Accessors, as_name, cached_by_class, flag_field, public_fields
from hipdnn_py.common.signatures import Parameter
from hipdnn_py.dtypes import DataType, as_data_type
from hipdnn_py.errors import refuse, require
from hipdnn_py.tensor import TensorAttributes

# A field's annotation makes it a port. All other fields are options.
Input = Annotated[TensorAttributes | None, "input"]
Output = Annotated[TensorAttributes | None, "output"]
# These take any number of tensors, which a node lists as `name_0`, `name_1` and so on.
Inputs = Annotated[Sequence[TensorAttributes], "input"]
Outputs = Annotated[Sequence[TensorAttributes], "output"]


def as_constant(value: TensorAttributes | float | None) -> TensorAttributes | None:
    """For a port that also takes a number. Unsigned 64-bit integers keep their bits."""
    if isinstance(value, numbers.Integral):
        require(-(2**63) <= int(value) < 2**64, f"{value} does not fit 64 bits")
        return TensorAttributes().set_value((int(value) + 2**63) % 2**64 - 2**63)
    if isinstance(value, float | int | numbers.Real):
        return TensorAttributes().set_value(float(value))
    return value


@attrs.define(eq=False)
class GraphAttributes(Accessors):
    """The settings of a graph. Each node copies them as it is added.

    Attributes:
        name: The title of its picture.
        io_data_type: The type of the inputs and outputs that have none of their own.
        intermediate_data_type: The same for virtual tensors. Unset, each op chooses, as in PyTorch.
        compute_data_type: The least precise type that nodes may compute in.
        strict_hipdnn: Whether to refuse the graphs and options that hipDNN refuses.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower.
    """

    name: str = attrs.field(default="", converter=as_name)
    io_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    intermediate_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    compute_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    strict_hipdnn: bool = flag_field()
    batch_invariant: bool = flag_field()

    def fill_missing_properties(self, other: "GraphAttributes") -> Self:
        """Takes over from `other` whatever is still unset."""
        for field in attrs.fields(GraphAttributes):
            if getattr(self, field.name) == field.default:
                setattr(self, field.name, getattr(other, field.name))
        return self


@attrs.define(kw_only=True)
class OpAttributes(Accessors):
    """An op's ports and options. Its fields are also the keywords of the op's `Graph` method.

    Attributes:
        name: The node's name, for messages, pins and `explain`.
        compute_data_type: The least precise type that it may compute in, in place of the graph's.
    """

    # Keywords that pass a tuple to a setter of several fields, each with the tuple's form.
    _tuple_options: ClassVar[Mapping[str, str]] = {}
    # Other libraries' keywords, for which the nearest spelling would be a bad hint.
    _hints: ClassVar[Mapping[str, str]] = {}

    name: str = ""
    compute_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)


A = TypeVar("A", bound=OpAttributes)


@cached_by_class
def keywords_of(kind: type[OpAttributes]) -> Mapping[str, Parameter]:
    """Each keyword accepts what its setter does."""
    keywords = {}
    for name, (field, doc) in public_fields(kind).items():
        _, value = inspect.signature(getattr(kind, f"set_{name}")).parameters.values()
        keywords[name] = Parameter(name, value.annotation, field.default, doc)
    for name, form in kind._tuple_options.items():
        doc = f"The arguments of `set_{name}`: {form}."
        keywords[name] = Parameter(name, tuple[TensorAttributes | float, ...] | None, None, doc)
    return keywords


def apply_keywords(kind: type[A], attributes: object, keywords: Mapping[str, object]) -> A:
    """A copy of `attributes`, or the defaults, with `keywords` set on top."""
    if attributes is None:
        result = kind()
    elif isinstance(attributes, kind):
        result = copy.copy(attributes)
        for name, value in attrs.asdict(result, recurse=False).items():
            if isinstance(value, list):
                setattr(result, name, value.copy())
    else:
        found = type(attributes).__name__
        refuse(f"the attributes are of type {found}; they must be {kind.__name__}")
    for keyword, value in keywords.items():
        if keyword not in keywords_of(kind):
            spelt_alike = difflib.get_close_matches(keyword, keywords_of(kind), n=1)
            nearest = kind._hints.get(keyword) or next(iter(spelt_alike), None)
            hint = f"; did you mean {nearest!r}?" if nearest else ""
            raise TypeError(f"{kind.__name__} has no option {keyword!r}{hint}")
        if keyword not in kind._tuple_options:
            getattr(result, f"set_{keyword}")(value.copy() if isinstance(value, list) else value)
        elif isinstance(value, tuple | list):
            getattr(result, f"set_{keyword}")(*value)
        elif value is not None:
            refuse(f"{keyword} is {value!r}; it must be a tuple: {kind._tuple_options[keyword]}")
    return result


def is_stated(record: object, field: "attrs.Attribute[object]") -> bool:
    """Whether a field differs from its default. NumPy's numbers do not compare with a tuple."""
    value = getattr(record, field.name)
    if field.type in (Inputs, Outputs):
        return bool(value)
    return type(value) is not type(field.default) or value != field.default


@functools.cache
def accepted_types(annotation: object) -> tuple[type, ...]:
    """The classes that a field's value may have, NumPy's numbers included."""
    if typing.get_origin(annotation) is Annotated:
        annotation = typing.get_args(annotation)[0]
    widened: dict[type, type] = {int: numbers.Integral, float: numbers.Real}
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    choices = typing.get_args(annotation) if is_union else (annotation,)
    return tuple(widened.get(choice, typing.get_origin(choice) or choice) for choice in choices)


@cached_by_class
def port_fields(kind: type[OpAttributes]) -> list[tuple[str, bool]]:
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
