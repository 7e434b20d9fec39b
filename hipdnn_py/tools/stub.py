"""Writes the packages' `__init__.pyi`, from which editors and type checkers learn the API.

Methods and keywords derive from the ops' attributes as the package is imported, so no tool that
only reads the source can see them. Run `python -m hipdnn_py.tools.stub` after changing an op.
"""

import enum
import inspect
import re
import subprocess
import sys
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import torch

import hipdnn_py
from hipdnn_py import cudnn, pytorch
from hipdnn_py.common.fields import Accessors, public_fields

PACKAGES = (hipdnn_py, cudnn, pytorch)
_HEAD = """\
# Written by `python -m hipdnn_py.tools.stub`. Edit the ops, and not this file.
# mypy: disable-error-code="override, assignment"
# ruff: noqa: E501
from typing import Any, Literal, overload
from typing_extensions import Self
"""
# The flags that decide what a call returns: with each, its result if true and if false.
_RESULTS = {
    "generate_stats": (tuple[hipdnn_py.Tensor, hipdnn_py.Tensor], None),
    "return_lse": (tuple[torch.Tensor, torch.Tensor], torch.Tensor),
}


class _Source(str):
    """Text that `inspect` prints as it is."""

    def __repr__(self) -> str:
        return str(self)


def path(package: types.ModuleType) -> Path:
    return Path(inspect.getfile(package)).with_suffix(".pyi")


def text(package: types.ModuleType) -> str:
    """A class with derived members is declared again, as a subclass. Other names are imported."""
    imports, lines, aliases, public_names = [], [], [], {}
    for name in package.__all__:
        value = getattr(package, name)
        source = f"from {value.__module__} import {value.__name__}"
        if name != value.__name__:
            aliases.append(f"{name} = {value.__name__}")
        elif value is cudnn.pygraph or (inspect.isclass(value) and issubclass(value, Accessors)):
            imports.append(f"{source} as _{name}")
            body = "\n".join([_docstring(value), *_members(value)])
            lines.append(f"class {name}(_{name}):\n    " + body.replace("\n", "\n    "))
            public_names[f"{value.__module__}.{name}"] = f"{package.__name__}.{name}"
        elif inspect.isfunction(value) and (
            value.__module__ == package.__name__ or "return_lse" in (value.__kwdefaults__ or ())
        ):
            lines += _function(name, value)
        else:
            imports.append(f"{source} as {name}")
    body = re.sub(r"[\w.]+", lambda found: public_names.get(found[0], found[0]), "\n".join(lines))
    prefixes = set(re.findall(r"([\w.]+)\.\w", body))
    imports += [f"import {module}" for module in sorted(prefixes & sys.modules.keys())]
    modules = [name for name in ("experimental", "yarn") if hasattr(package, name)]
    imports += [f"from {package.__name__} import {name} as {name}" for name in modules]
    version = ["__version__: str"] if hasattr(package, "__version__") else []
    return "\n".join([_HEAD, *imports, *version, f"__all__ = {package.__all__}", body, *aliases])


def _members(kind: type) -> Iterator[str]:
    fields = public_fields(kind) if issubclass(kind, Accessors) else {}
    for name, (field, doc) in fields.items():
        yield f'{name}: {_annotation(field.type)}\n"""{doc}"""'
    for name in dir(kind):
        member = getattr(kind, name)
        if name.startswith("_") or name in fields:
            continue
        if isinstance(member, property) and member.fget:
            yield "@property"
            yield from _function(name, member.fget)
        elif inspect.isfunction(member):
            if "self" not in inspect.signature(member).parameters:
                yield "@staticmethod"
            yield from _function(name, member)


def _function(name: str, function: object) -> Iterator[str]:
    signatures = getattr(function, "overloads", None) or _overloads(inspect.signature(function))  # type: ignore[arg-type]
    for signature in signatures:
        parameters = [_written(parameter) for parameter in signature.parameters.values()]
        result = _annotation(signature.return_annotation)
        written = signature.replace(parameters=parameters, return_annotation=result)
        if len(signatures) > 1:
            yield "@overload"
        yield f"def {name}{written}:\n    " + _docstring(function).replace("\n", "\n    ")


def _overloads(signature: inspect.Signature) -> list[inspect.Signature]:
    for flag, (if_true, if_false) in _RESULTS.items():
        parameters = dict(signature.parameters)
        if flag in parameters and (option := parameters[flag]).kind is option.KEYWORD_ONLY:
            parameters[flag] = option.replace(annotation=Literal[True], default=option.empty)
            forms = [inspect.Signature([*parameters.values()], return_annotation=if_true)]
            if if_false:
                parameters[flag] = option.replace(annotation=Literal[False])
                forms.append(inspect.Signature([*parameters.values()], return_annotation=if_false))
            return [*forms, signature]
    return [signature]


def _written(parameter: inspect.Parameter) -> inspect.Parameter:
    if parameter.name == "self":
        return parameter.replace(annotation=parameter.empty)
    default = parameter.default
    if isinstance(default, enum.Enum):
        default = _Source(f"{_annotation(type(default))}.{default.name}")
    return parameter.replace(annotation=_annotation(parameter.annotation), default=default)


def _annotation(annotation: object) -> _Source:
    """With each class's module, since in a class a member may hide it, as `Graph.slice` does."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    written = str(annotation).rpartition(".")[2]
    if origin is typing.Annotated:
        written = _annotation(members[0])
    elif origin in (typing.Union, types.UnionType):
        written = " | ".join(sorted(map(_annotation, members), key=lambda one: one == "None"))
    elif origin is not None:
        written = f"{_annotation(origin)}[{', '.join(map(_annotation, members))}]"
    elif annotation in (types.NoneType, ...):
        written = "..." if annotation is ... else "None"
    elif isinstance(annotation, type) and annotation is not typing.Any:
        written = f"{annotation.__module__}.{annotation.__name__}"
    return _Source(re.sub(r"builtins\.(?!slice)", "", written))


def _docstring(value: object) -> str:
    return f'"""{inspect.getdoc(value)}"""'


if __name__ == "__main__":
    for _package in PACKAGES:
        path(_package).write_text(text(_package), encoding="utf-8")
    for _command in (["check", "--fix", "--exit-zero", "--silent"], ["format", "--quiet"]):
        subprocess.run([sys.executable, "-m", "ruff", *_command, *map(path, PACKAGES)], check=True)
