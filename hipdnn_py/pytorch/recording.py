"""A score modifier as text, numbers and tensors, which a custom op and a cache key can hold.

The callback runs on every call, so what it closes over cannot go stale, and Dynamo can trace it.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from hipdnn_py.common.operators import NO_TRUTH_VALUE_MESSAGE, Operators, gives_mask
from hipdnn_py.errors import refuse, require
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.tensor import TensorAttributes

_METHODS = frozenset(name for name in vars(PointwiseGraph) if not name.startswith(("_", "tensor")))


class Step(Operators):
    """Stands for the scores, which are step 0, or for a result."""

    def __init__(self, graph: "Recorder", number: int, is_mask: bool = False) -> None:
        self.graph, self.number, self.is_mask = graph, number, is_mask

    def __bool__(self) -> bool:
        refuse(NO_TRUTH_VALUE_MESSAGE)

    def __eq__(self, other: "Step | float") -> "Step":  # type: ignore[override]
        return self.eq(other)

    def __ne__(self, other: "Step | float") -> "Step":  # type: ignore[override]
        return self.ne(other)

    __hash__ = object.__hash__

    def _pointwise(self, method: str, *operands: "Step | float") -> "Step":
        return self.graph.__getattr__(method)(*operands)

    def _is_mask(self) -> bool:
        return self.is_mask


class Recorder:
    """Takes the place of a graph. Each line has a method and its arguments."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.numbers: list[Any] = []
        self.tensors: list[torch.Tensor] = []
        self.indexed_axes: list[int] = []

    def __getattr__(self, method: str) -> Callable[..., Step]:
        if method not in _METHODS:
            raise AttributeError(f"a score modifier's graph has no method {method!r}")

        def record(*arguments: Any, **keywords: Any) -> Step:
            if method == "gen_index":
                self.indexed_axes.append((arguments[1] if arguments[1:] else keywords["axis"]) % 4)
            words = ["=" + self._word(argument) for argument in arguments]
            words += [name + "=" + self._word(value) for name, value in keywords.items()]
            self.lines.append(" ".join([method, *words]))
            return Step(self, len(self.lines), gives_mask(method))

        return record

    def _word(self, value: Any) -> str:
        if isinstance(value, Step):
            return str(value.number)
        if isinstance(value, torch.Tensor):
            require_understood(value, "a tensor that score_mod reads")
            require(
                not (value.requires_grad and torch.is_grad_enabled()),
                "a tensor that score_mod reads gets no gradient; detach it, or make it attn_mask",
            )
            self.tensors.append(value)
            return "tensor"
        require(
            isinstance(value, (int, float, torch.SymInt, torch.SymFloat)),
            "score_mod's operands and options must be its own results, torch tensors or numbers",
        )
        self.numbers.append(value)
        return "float" if isinstance(value, (float, torch.SymFloat)) else "int"


def recorded(score_mod: Callable[..., Any] | None, soft_cap: float | None) -> Recorder:
    graph = Recorder()
    scores = Step(graph, 0)
    if soft_cap:
        require(soft_cap > 0, "soft_cap must be positive, or 0 for no cap")
        scores = graph.mul(graph.tanh(graph.div(scores, float(soft_cap))), float(soft_cap))
    if score_mod is not None:
        scores = score_mod(graph, scores)
        require(isinstance(scores, Step), "score_mod must return a result of its graph")
    if scores.number != len(graph.lines):
        graph.identity(scores)
    return graph


def replay(
    program: str,
    numbers: Iterable[float],
    tensors: Iterable[TensorAttributes],
    graph: PointwiseGraph,
    scores: TensorAttributes,
) -> TensorAttributes:
    steps, each_number = [scores], iter(numbers)
    sources = {"tensor": iter(tensors), "float": each_number, "int": each_number}
    for line in program.splitlines():
        method, *words = line.split()
        require(method in _METHODS, f"a score modifier's graph has no method {method!r}")
        pairs = [word.split("=") for word in words]
        values = [(n, next(sources[v]) if v in sources else steps[int(v)]) for n, v in pairs]
        keywords = {name: value for name, value in values if name}
        steps.append(getattr(graph, method)(*(v for name, v in values if not name), **keywords))
    return steps[-1]
