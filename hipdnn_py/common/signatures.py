"""Real signatures and docstrings for the methods that derive from a table or a class's fields."""

import inspect
from collections.abc import Callable, Mapping
from typing import NamedTuple

REQUIRED = inspect.Parameter.empty


class Parameter(NamedTuple):
    keyword: str  # What the op's attributes call it.
    accepted: object  # Its annotation.
    default: object = REQUIRED
    doc: str = ""


def describe(
    method: Callable[..., object],
    name: str,
    summary: str,
    positional: Mapping[str, Parameter],
    keyword_only: Mapping[str, Parameter],
    result: object,
) -> inspect.Signature:
    """Sets what `help`, the stubs and the reference pages show of a method."""
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    lines = [summary, "", "Args:"]
    for key, (_, accepted, default, doc) in {**positional, **keyword_only}.items():
        kind = parameters[0].kind if key in positional else inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(key, kind, default=default, annotation=accepted))
        if doc:
            lines.append(f"    {key}: {doc}")
    signature = inspect.Signature(parameters, return_annotation=result)
    method.__name__ = method.__qualname__ = name
    method.__doc__, vars(method)["__signature__"] = "\n".join(lines), signature
    return signature
