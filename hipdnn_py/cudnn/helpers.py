"""The short ways to make, build and remember a graph."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from hipdnn_py.cudnn.enums import data_type, heur_mode
from hipdnn_py.cudnn.lifecycle import pygraph

Function = Callable[..., Any]


@contextlib.contextmanager
def graph(
    handle: int | None,
    name: str = "cudnn_graph",
    io_data_type: data_type = data_type.HALF,
    intermediate_data_type: data_type = data_type.FLOAT,
    compute_data_type: data_type = data_type.FLOAT,
) -> Iterator[tuple[pygraph, list[Any]]]:
    yield pygraph(name, io_data_type, intermediate_data_type, compute_data_type, handle), []


def jit(
    heur_modes: heur_mode | Sequence[heur_mode] = heur_mode.A,
) -> Callable[[Function], Function]:
    """For a function that returns a graph and tensors: builds it, and gives their uids."""
    modes = [heur_modes] if isinstance(heur_modes, heur_mode) else heur_modes

    def decorate(declare: Function) -> Function:
        @functools.wraps(declare)
        def built(*arguments: Any, **keywords: Any) -> tuple[pygraph, list[int]]:
            declared, tensors = declare(*arguments, **keywords)
            if not declared.get_execution_plan_count():
                declared.build(modes)
            return declared, [tensor.get_uid() for tensor in tensors]

        return built

    return decorate


def graph_cache(
    key_fn: Callable[..., Hashable], maxsize: int = 256
) -> Callable[[Function], Function]:
    """Remembers a function's latest `maxsize` new results, by `key_fn` of its arguments."""

    def decorate(function: Function) -> Function:
        results: dict[Hashable, Any] = {}

        @functools.wraps(function)
        def remembered(*arguments: Any, **keywords: Any) -> Any:
            key = key_fn(*arguments, **keywords)
            result = results[key] = (
                results[key] if key in results else function(*arguments, **keywords)
            )
            while len(results) > maxsize:
                del results[next(iter(results))]
            return result

        return remembered

    return decorate
