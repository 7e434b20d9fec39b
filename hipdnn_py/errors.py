"""Checks return an `Error`; actions raise a `HipdnnError`."""

import contextlib
import enum
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import NoReturn, ParamSpec

import attrs

P = ParamSpec("P")

_LONGEST_MESSAGE = 1000
_LONGEST_NAME = 200
_ADDED_AT = " (added at "
_PACKAGE = os.path.dirname(__file__) + os.sep


class ErrorCode(enum.Enum):
    """The kind of a failure. docs/guides/troubleshooting.md gives the cause of each."""

    OK = 0
    INVALID_VALUE = 1
    HIPDNN_BACKEND_ERROR = 2
    ATTRIBUTE_NOT_SET = 3
    GRAPH_NOT_SUPPORTED = 4
    INVALID_VARIANT_PACK = 5
    GRAPH_EXECUTION_PLAN_CREATION_FAILED = 6


@attrs.define
class Error:
    """The answer to a check, such as `Graph.validate`. `Error()` is success.

    Attributes:
        code: The kind of the failure, or `ErrorCode.OK`.
        err_msg: Its cause.
    """

    code: ErrorCode = ErrorCode.OK
    err_msg: str = ""

    def is_good(self) -> bool:
        """Whether the check passed."""
        return self.code is ErrorCode.OK

    def is_bad(self) -> bool:
        """Whether the check failed."""
        return not self.is_good()

    def get_code(self) -> ErrorCode:
        """Returns `code`."""
        return self.code

    def get_message(self) -> str:
        """Returns `err_msg`."""
        return self.err_msg


class HipdnnError(RuntimeError):
    """A failed action, with the `code` and `err_msg` that an `Error` would carry."""

    def __init__(self, code: ErrorCode, err_msg: str) -> None:
        super().__init__(code, err_msg)
        self.code = code
        self.err_msg = err_msg

    def __str__(self) -> str:
        return f"{self.code.name}: {self.err_msg}"


def refuse(message: str, code: ErrorCode = ErrorCode.INVALID_VALUE) -> NoReturn:
    """A message that quotes a huge value keeps its start and its end, which name the cause."""
    if code is ErrorCode.INVALID_VALUE and len(message) > _LONGEST_MESSAGE:
        kept = _LONGEST_MESSAGE * 2 // 5
        message = f"{message[:kept]} … {message[-kept:]}"
    raise HipdnnError(code, message)


def require(condition: object, message: str, code: ErrorCode = ErrorCode.INVALID_VALUE) -> None:
    if not condition:
        refuse(message, code)


def require_good(error: Error) -> None:
    require(error.is_good(), error.err_msg, error.code)


def quoted(name: str) -> str:
    """A user's name for something, as messages give it."""
    return repr(name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…")


@contextlib.contextmanager
def naming_node(name: str, source_line: str = "") -> Iterator[None]:
    """Say which node a failure is about."""
    try:
        yield
    except HipdnnError as failure:
        message = f"node {quoted(str(name))}: {failure.err_msg}"
        if source_line and _ADDED_AT not in message:  # A score modifier's node has the nearer line.
            message += f"{_ADDED_AT}{source_line})"
        raise HipdnnError(failure.code, message) from failure.__cause__


def users_line() -> str:
    """The innermost place on the stack that is outside this package, as "file:number"."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""


def out_of_memory(what: str, size: int, failure: Exception) -> Exception:
    """Of the kind that the allocator raised, which is what programs catch."""
    return type(failure)(f"cannot allocate {size:,} bytes for {what}; nothing ran. {failure}")


def returns_error(check: Callable[P, None]) -> Callable[P, Error]:
    """Turn a check that raises into one that answers with an `Error`."""

    @functools.wraps(check)
    def answer(*args: P.args, **kwargs: P.kwargs) -> Error:
        try:
            check(*args, **kwargs)
        except HipdnnError as failure:
            return Error(failure.code, failure.err_msg)
        return Error()

    vars(answer)["__signature__"] = inspect.signature(check).replace(return_annotation=Error)
    return answer
