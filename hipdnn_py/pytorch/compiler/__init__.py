"""The backend of `torch.compile`. docs/internals/compiler.md follows a model through it."""

import importlib.metadata
from collections.abc import Callable, Mapping, Sequence

import torch

from hipdnn_py.pytorch.compiler.settings import Settings

_NAME = "hipdnn"


def backend(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[object],
    *,
    mode: str = "default",
    options: Mapping[str, str] | None = None,
) -> Callable[..., object]:
    """What `torch.compile(model, backend="hipdnn")` calls for each graph that Dynamo finds."""
    # It imports much of PyTorch's compiler, which programs that never compile need not wait for.
    from hipdnn_py.pytorch.compiler.tracing import compiled

    return compiled(graph, example_inputs, Settings.of(mode, options or {}))


def _register() -> None:
    """Dynamo finds an installed package by itself, and would refuse the name a second time."""
    if not importlib.metadata.entry_points(group="torch_dynamo_backends", name=_NAME):
        from hipdnn_py.pytorch.compiler.torch_internals import register_backend

        register_backend(backend, _NAME)


_register()
