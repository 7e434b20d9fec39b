"""What the compile backend makes of a model."""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import torch

from hipdnn_py.dispatch.target import Target, as_target


class LeftOut(NamedTuple):
    """One op that stays PyTorch's.

    Attributes:
        op: Its name, such as "aten.cumsum.default".
        reason: Why we do not take it.
    """

    op: str
    reason: str


@attrs.frozen
class Report:
    """What `explain` found. As a string, it is the text that was printed.

    Attributes:
        launches: How many of our kernels one call launches, with those of its backward pass.
        left_out: Each op that stays PyTorch's. Views do no work, and are not listed.
    """

    launches: int
    left_out: list[LeftOut]
    _text: str = attrs.field(repr=False)

    def __str__(self) -> str:
        return self._text


def explain(
    model: Callable[..., object],
    *inputs: object,
    target: Target | str | None = None,
    **keywords: object,
) -> Report:
    """Prints what `torch.compile(model, backend="hipdnn")` fuses, and what it leaves to PyTorch.

    It runs the model once. If a result needs a gradient, it runs the backward pass too, and leaves
    each `.grad` as it was. It resets `torch.compile`, so compiled models compile again afterwards.

    Args:
        model: A module or a function.
        *inputs: Its arguments.
        target: An architecture such as "sm_90", to see the kernels for a GPU that is not here.
        **keywords: Its keyword arguments.
    """
    from hipdnn_py.pytorch.compiler import observing  # It imports PyTorch's compiler.

    place = None if target is None else as_target(target)
    torch.compiler.reset()
    try:
        calls = observing.programs_run_by(model, inputs, keywords)
    finally:
        torch.compiler.reset()
    accounts = {call: observing.Account(*call, place) for call in dict.fromkeys(calls)}
    launches = sum(accounts[call].launches for call in calls)
    left_out = [LeftOut(*found) for account in accounts.values() for found in account.left_out]
    lines = [line for account in accounts.values() for line in account.lines]
    lines.append(f"Launches: {launches}. Ops left to PyTorch: {len(left_out)}")
    print(report := Report(launches, left_out, "\n".join(lines)))
    return report
