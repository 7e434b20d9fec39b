"""Writes `hipdnn_py/__init__.pyi`, from which editors and type checkers learn the API.

Methods and keywords derive from the ops' attributes as the package is imported, so no tool that
only reads the source can see them. Run `python -m hipdnn_py.tools.stub` after changing an op.
"""

import enum
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import hipdnn_py
from hipdnn_py.ops.attributes import GraphAttributes, OpAttributes
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.ops.registry import GRAPH_METHODS, Keywords, keywords_of

PATH = Path(hipdnn_py.__file__).with_suffix(".pyi")
_HEAD = """\
# Written by `python -m hipdnn_py.tools.stub`. Edit the ops, and not this file.
# mypy: disable-error-code="override"
import builtins
from collections.abc import Callable, Sequence
from typing import Literal, overload

import torch
from typing_extensions import Self

__version__: str
"""


class _Source(str):
    """Text that `inspect` prints as it is."""

    def __repr__(self) -> str:
        return str(self)


def text() -> str:
    imports, classes = [], []
    for name in hipdnn_py.__all__:
        value = getattr(hipdnn_py, name)
        members = list(_members(value))
        imported = f"{value.__name__} as {'_' * bool(members)}{name}"
        imports.append(f"from {value.__module__} import {imported}")
        if members:
            classes += [f"class {name}(_{name}):", *(f"    {member}" for member in members)]
    return "\n".join([_HEAD, *imports, f"__all__ = {hipdnn_py.__all__}", *classes])


def _members(value: object) -> Iterator[str]:
    """Those that the source of a public class does not show."""
    if isinstance(value, type) and issubclass(value, GraphAttributes):
        yield from _accessors(keywords_of(GraphAttributes))
    if value is hipdnn_py.Graph:
        methods = {**vars(PointwiseGraph), **GRAPH_METHODS}
        for name, method in methods.items():
            if hasattr(method, "__signature__"):
                signatures = _overloads(inspect.signature(method))
                for signature in signatures:
                    yield from ["@overload"] * (len(signatures) > 1)
                    yield _method(name, signature, inspect.getdoc(method))
    elif isinstance(value, type) and issubclass(value, OpAttributes):
        keywords = keywords_of(value)
        yield from (f"{alias}: {_annotation(keywords[alias][0])}" for alias in value._aliases)
        yield from _accessors(keywords)


def _accessors(keywords: Keywords) -> Iterator[str]:
    for name, (accepted, _) in keywords.items():
        held = _annotation(accepted).replace(" | torch.dtype", "")
        yield f"def get_{name}(self) -> {held}: ..."
        yield f"def set_{name}(self, value: {_annotation(accepted)}) -> Self: ..."


def _overloads(signature: inspect.Signature) -> list[inspect.Signature]:
    """With `generate_stats=True`, attention's stats are not None."""
    parameters = dict(signature.parameters)
    if (option := parameters.get("generate_stats")) is None:
        return [signature]
    parameters[option.name] = option.replace(annotation=Literal[True], default=option.empty)
    both = tuple[hipdnn_py.Tensor, hipdnn_py.Tensor]
    return [inspect.Signature([*parameters.values()], return_annotation=both), signature]


def _method(name: str, signature: inspect.Signature, docstring: str | None) -> str:
    _, *parameters = signature.parameters.values()
    written = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    for parameter in parameters:
        default = parameter.default
        if isinstance(default, enum.Enum):
            default = _Source(f"{type(default).__name__}.{default.name}")
        annotation = _annotation(parameter.annotation)
        written.append(parameter.replace(annotation=annotation, default=default))
    result = _annotation(signature.return_annotation)
    signature = signature.replace(parameters=written, return_annotation=result)
    body = textwrap.indent(f'"""{docstring}"""', 8 * " ")
    return f"def {name}{signature}:\n{body}"


def _annotation(annotation: object) -> _Source:
    """By the names that the stub has. In `Graph`, a method hides the builtin `slice`."""
    bare = re.sub(r"(hipdnn_py|collections)[\w.]*\.", "", inspect.formatannotation(annotation))
    return _Source(re.sub(r"\bslice\b", "builtins.slice", bare))


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
    for command in (["check", "--select", "I", "--fix"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--quiet", PATH], check=True)
