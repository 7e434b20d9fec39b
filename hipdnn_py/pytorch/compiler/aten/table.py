"""The table itself.

A *rule* takes a `Writer` and the op's arguments, with a `Value` for each tensor. It returns a
value, a spec or a traced spec for each result, which is then rounded to the type PyTorch gives it.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import torch
from torch.fx.node import Target

R = TypeVar("R", bound=Callable[..., object])

aten = torch.ops.aten


class Rule(NamedTuple):
    write: Callable[..., object]
    is_view: bool  # Its results share the memory of its first argument.
    takes_empty_tensors: bool


TABLE: dict[Target, Rule] = {}


def rule(
    *ops: Target, is_view: bool = False, takes_empty_tensors: bool = False
) -> Callable[[R], R]:
    def register(write: R) -> R:
        TABLE.update(dict.fromkeys(ops, Rule(write, is_view, takes_empty_tensors)))
        return write

    return register
