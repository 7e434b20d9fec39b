"""Tells mkdocstrings what the public names are at run time.

It reads only the source, and the source does not show the ops' methods and keywords, which are made
as the package is imported. So this extension describes each public name as `help()` sees it.
"""

import ast
import enum
import importlib
import inspect
import re
from collections.abc import Callable

import griffe

PUBLIC_MODULES = ("hipdnn_py", "hipdnn_py.pytorch", "hipdnn_py.cudnn")

Parent = griffe.Module | griffe.Class


class PublicApi(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for path in PUBLIC_MODULES:
            module, parent = importlib.import_module(path), pkg.modules_collection[path]
            for name in module.__all__:
                _describe(parent, name, getattr(module, name))


def public_members(cls: type) -> dict[str, object]:
    """The methods and properties that this package gives a class, inherited ones included."""
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("hipdnn_py"):
            members |= {name: getattr(cls, name) for name in vars(base) if name[0] != "_"}
    return {
        name: member
        for name, member in members.items()
        if inspect.isroutine(member) or isinstance(member, property)
    }


def _describe(parent: Parent, name: str, value: object) -> None:
    if isinstance(value, type):
        _describe_class(parent, name, value)
    elif isinstance(value, property):
        annotation = _annotation(inspect.signature(value.fget).return_annotation, parent)
        docstring = _docstring(value.__doc__)
        parent.set_member(name, griffe.Attribute(name, annotation=annotation, docstring=docstring))
    elif callable(value):
        _describe_function(parent, name, value, inspect.getdoc(value))


def _describe_class(parent: Parent, name: str, cls: type) -> None:
    text = inspect.cleandoc(cls.__doc__ or "")
    if issubclass(cls, enum.Enum) and "Attributes:" not in text:
        text += "\n\nIts members are " + ", ".join(f"`{one}`" for one in cls.__members__) + "."
    described = griffe.Class(name, docstring=_docstring(text))
    parent.set_member(name, described)
    if inspect.isfunction(cls.__init__) and not issubclass(cls, enum.Enum):
        _describe_function(described, "__init__", cls.__init__, None)
    for member_name, member in public_members(cls).items():
        _describe(described, member_name, member)


def _describe_function(
    parent: Parent, name: str, function: Callable[..., object], text: str | None
) -> None:
    signature = inspect.signature(function)
    parameters = [
        griffe.Parameter(
            parameter.name,
            annotation=_annotation(parameter.annotation, parent),
            kind=griffe.ParameterKind[parameter.kind.name.lower()],
            default=_default(parameter.default),
        )
        for parameter in signature.parameters.values()
    ]
    # An op's function calls its first parameter `graph`, where a method has `self`.
    if parent.is_class and parameters and parameters[0].name == "graph":
        parameters[0].name = "self"
    described = griffe.Function(
        name,
        parameters=griffe.Parameters(*parameters),
        returns=_annotation(signature.return_annotation, parent),
        docstring=_docstring(text),
    )
    parent.set_member(name, described)


def _docstring(text: str | None) -> griffe.Docstring | None:
    return griffe.Docstring(text, parser="google") if text else None


def _annotation(annotation: object, parent: Parent) -> griffe.Expr | None:
    """Without the paths of inner modules, so that it is short and links to the public names."""
    if annotation is inspect.Parameter.empty:
        return None
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"<class '(.*)'>", r"\1", text)  # Those of `typing` come in this form.
    text = re.sub(r"\b(?:hipdnn_py|collections|typing)[\w.]*\.|~", "", text)
    text = re.sub(r"Annotated\[(.*), '\w+'\]", r"\1", text)
    return griffe.safe_get_annotation(ast.parse(text, mode="eval").body, parent.module)


def _default(value: object) -> str | None:
    if value is inspect.Parameter.empty:
        return None
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    return repr(value)
