"""Documents that share a row of a batch, and run as packed sequences."""

import inspect
from collections.abc import Callable
from types import ModuleType

import torch
from torch.nn import functional

from hipdnn_py.common.torch_internals import is_eager
from hipdnn_py.pytorch.attending import Window

MaskFunction = Callable[..., object]


def _closure_if_like(function: MaskFunction, example: MaskFunction) -> dict[str, object]:
    """What it closes over, if the factory that made the example made it. Otherwise nothing."""
    is_alike = getattr(function, "__code__", None) is example.__code__
    return dict(inspect.getclosurevars(function).nonlocals) if is_alike else {}


def _both_parts(
    masking: ModuleType, function: MaskFunction
) -> tuple[MaskFunction, MaskFunction] | None:
    parts = _closure_if_like(function, masking.and_masks()).get("mask_functions")
    return (parts[0], parts[1]) if isinstance(parts, tuple) and len(parts) == 2 else None


def documents_and_window(
    masking: ModuleType, function: MaskFunction
) -> tuple[torch.Tensor, Window] | None:
    """Each token's document, if the mask is causal within each, perhaps with a sliding window."""
    if not can_look_at_values() or (parts := _both_parts(masking, function)) is None:
        return None
    found = _closure_if_like(parts[1], masking.packed_sequence_mask_function(None))
    if not isinstance(documents := found.get("packed_sequence_mask"), torch.Tensor):
        return None
    remapping = masking.remap_positions_for_packed_sequence(None, None)
    pattern = _closure_if_like(parts[0], remapping).get("mask_function")
    if pattern is masking.causal_mask_function:
        return documents, (None, 0)
    sliding = _both_parts(masking, pattern) if callable(pattern) else None
    if sliding and sliding[1] is masking.causal_mask_function:
        size = _closure_if_like(sliding[0], masking.sliding_window_overlay(1)).get("sliding_window")
        if isinstance(size, int):
            return documents, (size - 1, 0)
    return None


def can_look_at_values() -> bool:
    """Counting documents waits for the GPU, which neither a tracer nor a CUDA graph allows."""
    return is_eager() and not (
        torch.cuda.is_available() and torch.cuda.is_current_stream_capturing()
    )


def starts_of(documents: torch.Tensor) -> torch.Tensor:
    """The first token of each in the flattened batch, and then the end of the last."""
    is_first = functional.pad(documents.diff() != 0, (1, 0), value=True).flatten()
    return functional.pad(is_first, (0, 1), value=True).nonzero().flatten().int()


def documents_by(positions: torch.Tensor) -> torch.Tensor | None:
    """If the positions count up, and start from 0 again within some row."""
    is_first = positions == 0
    counts_up = (positions.diff() == 1) | is_first[:, 1:]
    return is_first.cumsum(1) if is_first[:, 1:].any() & counts_up.all() else None
