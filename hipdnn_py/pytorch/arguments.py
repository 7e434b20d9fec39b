"""The arguments that attention's custom ops all start with."""

from collections.abc import Sequence
from typing import Any

from hipdnn_py.pytorch.plans import INPUT_COUNT, Inputs, Options, Tensors

SCHEMA = ", ".join(
    [
        *(f"Tensor {port}" for port in Inputs._fields[:3]),
        *(f"Tensor? {port}" for port in Inputs._fields[3:]),
        "Tensor[] captured, float? scale, SymInt left, SymInt right, bool bottom_right, bool alibi",
        "float dropout, bool deterministic, bool batch_invariant, str program, str mask_program",
        "SymInt[] integers, float[] floats",
    ]
)
COUNT = INPUT_COUNT + 1 + len(Options._fields)


def split(arguments: Sequence[Any]) -> tuple[Tensors, Options]:
    """The inputs followed by the captured tensors, and the options."""
    *options, integers, floats = arguments[INPUT_COUNT + 1 : COUNT]
    tensors = [*arguments[:INPUT_COUNT], *arguments[INPUT_COUNT]]
    return tensors, Options._make([*options, tuple(integers), tuple(floats)])


def joined(tensors: Tensors, options: Options) -> list[object]:
    return [*tensors[:INPUT_COUNT], [*tensors[INPUT_COUNT:]], *options]
