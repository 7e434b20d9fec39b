"""The `Graph` methods that the files of ops register."""

import inspect
import typing
from collections.abc import Callable, Collection
from typing import Protocol, TypeVar

import attrs
import torch

from hipdnn_py.dtypes import DataType
from hipdnn_py.ops.attributes import GraphAttributes, OpAttributes
from hipdnn_py.ops.base import Node
from hipdnn_py.tensor import TensorAttributes

A = TypeVar("A", bound=OpAttributes)
Method = TypeVar("Method", bound=Callable[..., object])
Keywords = dict[str, tuple[object, object]]  # What each accepts, and its default.

GRAPH_METHODS: dict[str, Callable[..., object]] = {}


class TakesNodes(Protocol):
    """A graph, as an op's method sees it."""

    strict_hipdnn: bool

    def _add(
        self, node_class: type[Node[A]], attributes: A, output_suffixes: dict[str, str]
    ) -> list[TensorAttributes]: ...


def graph_method(kind: type[OpAttributes], name: str = "") -> Callable[[Method], Method]:
    """Makes a function a method of `Graph`. Its `**options` are the fields of `kind`."""

    def register(method: Method) -> Method:
        GRAPH_METHODS[name or method.__name__] = with_options(method, kind)
        return method

    return register


def with_options(
    method: Method, kind: type[OpAttributes], left_out: Collection[str] = ()
) -> Method:
    """Spells `**options` out in the method's signature, for `help` and for the stub."""
    signature = inspect.signature(method)
    *named, _ = signature.parameters.values()
    taken = {*left_out, *(parameter.name for parameter in named)}
    tuples = dict.fromkeys(kind._tuple_options, (tuple[object, ...] | None, None))
    keyword = inspect.Parameter.KEYWORD_ONLY
    options = [
        inspect.Parameter(name, keyword, default=default, annotation=annotation)
        for name, (annotation, default) in (keywords_of(kind) | tuples).items()
        if name not in taken
    ]
    vars(method)["__signature__"] = signature.replace(parameters=[*named, *options])
    return method


def keywords_of(kind: type[OpAttributes] | type[GraphAttributes]) -> Keywords:
    """Those of its fields and aliases."""
    keywords: Keywords = {}
    for field in attrs.fields(kind):
        accepted = field.type
        if typing.get_origin(accepted) is typing.Annotated:
            accepted = typing.get_args(accepted)[0]
        if accepted is DataType:
            accepted = DataType | torch.dtype
        if issubclass(kind, OpAttributes) and field.name in kind._ports_that_take_numbers:
            accepted = TensorAttributes | float | None
        keywords[field.name] = accepted, field.default
    return keywords | {alias: keywords[field] for alias, field in kind._aliases.items()}
