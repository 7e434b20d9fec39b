"""Moving between tokens, and the rows that a layer of experts makes of their choices.

Autograd would take the gradient of an indexing by a scatter, which sorts the indices again. Here
each direction is a gather, and is the other one's gradient.
"""

from typing import Any, NamedTuple

import torch


class Routing(NamedTuple):
    tokens: torch.Tensor  # For each row, its token.
    rows: torch.Tensor  # `[tokens, top_k]`: the row of each choice.


def spread(by_token: torch.Tensor, routing: Routing) -> torch.Tensor:
    """Each row gets its token's values."""
    return _Spread.apply(by_token, *routing)  # type: ignore[no-untyped-call, no-any-return]


def summed(by_row: torch.Tensor, routing: Routing) -> torch.Tensor:
    """Each token gets the sum of its rows."""
    return _Summed.apply(by_row, *routing)  # type: ignore[no-untyped-call, no-any-return]


class _Routed(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def setup_context(context: Any, inputs: tuple[torch.Tensor, ...], output: object) -> None:
        context.save_for_backward(*inputs[1:])


class _Spread(_Routed):
    @staticmethod
    def forward(by_token: torch.Tensor, tokens: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return by_token.index_select(0, tokens)

    @staticmethod
    def backward(context: Any, by_row: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return summed(by_row, Routing(*context.saved_tensors)), None, None


class _Summed(_Routed):
    @staticmethod
    def forward(by_row: torch.Tensor, tokens: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        by_choice = by_row.index_select(0, rows.flatten()).view(*rows.shape, by_row.shape[1])
        return by_choice.sum(1, dtype=by_row.dtype)  # Autocast would make it float32.

    @staticmethod
    def backward(context: Any, by_token: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return spread(by_token, Routing(*context.saved_tensors)), None, None
