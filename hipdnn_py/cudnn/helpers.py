"""The short ways to make, build and remember a graph."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import ParamSpec, TypeVar

import cachetools

from hipdnn_py.cudnn.enums import data_type, heur_mode
from hipdnn_py.cudnn.handles import Handle
from hipdnn_py.cudnn.lifecycle import pygraph
from hipdnn_py.cudnn.tensors import tensor

P = ParamSpec("P")
R = TypeVar("R")
Declared = tuple[pygraph, Sequence[tensor]]
Built = tuple[pygraph, list[int]]


@contextlib.contextmanager
def graph(
    handle: Handle | None,
    name: str = "cudnn_graph",
    io_data_type: data_type = data_type.HALF,
    intermediate_data_type: data_type = data_type.FLOAT,
    compute_data_type: data_type = data_type.FLOAT,
) -> Iterator[tuple[pygraph, list[tensor]]]:
    """For a `with` block: gives a new `pygraph`, and an empty list for its tensors."""
    yield pygraph(name, io_data_type, intermediate_data_type, compute_data_type, handle), []


def jit(
    heur_modes: heur_mode | Sequence[heur_mode] = heur_mode.A,
) -> Callable[[Callable[P, Declared]], Callable[P, Built]]:
    """For a function that returns a graph and tensors: builds it, and gives their uids."""
    modes = [heur_modes] if isinstance(heur_modes, heur_mode) else heur_modes

    def decorate(declare: Callable[P, Declared]) -> Callable[P, Built]:
        @functools.wraps(declare)
        def built(*arguments: P.args, **keywords: P.kwargs) -> Built:
            declared, tensors = declare(*arguments, **keywords)
            if not declared.get_execution_plan_count():
                declared.build(modes)
            return declared, [one.get_uid() for one in tensors]

        return built

    return decorate


def graph_cache(
    key_fn: Callable[..., Hashable], maxsize: int = 256
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Remembers a function's latest `maxsize` new results, by `key_fn` of its arguments."""
    return lambda function: cachetools.cached(cachetools.FIFOCache(maxsize), key_fn)(function)
