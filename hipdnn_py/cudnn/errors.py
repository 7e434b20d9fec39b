"""Our failures as cuDNN's kinds of exception."""

import functools
import inspect
from collections.abc import Callable
from typing import NoReturn, ParamSpec, TypeVar

from hipdnn_py.errors import ErrorCode, HipdnnError

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class cudnnGraphNotSupportedError(Exception):
    """The graph may be valid, but cannot be run."""


# Any other code stays a `HipdnnError`, which is a `RuntimeError`.
_KINDS = {
    ErrorCode.ATTRIBUTE_NOT_SET: ValueError,
    ErrorCode.INVALID_VARIANT_PACK: ValueError,
    ErrorCode.GRAPH_NOT_SUPPORTED: cudnnGraphNotSupportedError,
    ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED: cudnnGraphNotSupportedError,
}
_last_message = ""


def get_last_error_string() -> str:
    """The message of the latest failure."""
    return _last_message


def _fail(failure: HipdnnError) -> NoReturn:
    global _last_message
    _last_message = failure.err_msg
    if failure.code not in _KINDS:
        raise failure
    raise _KINDS[failure.code](failure.err_msg) from failure.__cause__


def supported_if(condition: object, reason: str) -> None:
    if not condition:
        _fail(HipdnnError(ErrorCode.GRAPH_NOT_SUPPORTED, reason))


def with_cudnn_errors(function: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(function)
    def translated(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except HipdnnError as failure:
            found = failure
        _fail(found)

    return translated


def translating_errors(kind: type[T]) -> type[T]:
    """Gives `with_cudnn_errors` to a class's constructor and public methods."""
    for name, method in list(vars(kind).items()):
        if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
            setattr(kind, name, with_cudnn_errors(method))
    return kind
