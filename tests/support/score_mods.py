"""Score modifiers, each written for a graph and again in PyTorch.

`on_graph` also gets `declare`, which makes a torch tensor an input of the graph.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch

from tests.support.memory import DEVICE


class ScoreMod(NamedTuple):
    on_graph: Callable
    in_torch: Callable


def _indices(scores):
    queries, keys = (torch.arange(size, device=DEVICE) for size in scores.shape[2:])
    return queries[:, None], keys


def _relative(graph, scores, declare):
    return graph.add(scores, graph.sub(graph.gen_index(scores, 2), graph.gen_index(scores, 3)))


def _gains(heads):
    return torch.linspace(0.5, 2, heads, device=DEVICE).view(heads, 1, 1)


def _stripes(graph, scores, declare):
    """A gain for each head, and a mask that differs between sequences."""
    batch, query, key = (graph.gen_index(scores, axis) for axis in (0, 2, 3))
    is_kept = graph.cmp_neq(graph.mod(graph.add(graph.add(query, key), batch), 3), 0)
    gained = graph.mul(scores, declare(_gains(scores.dim[1])))
    return graph.binary_select(gained, -torch.inf, is_kept)


def _stripes_in_torch(scores):
    batch = torch.arange(len(scores), device=DEVICE).view(-1, 1, 1, 1)
    gained = scores * _gains(scores.shape[1]).to(scores)
    return gained.masked_fill((sum(_indices(scores)) + batch) % 3 == 0, -torch.inf)


SCORE_MODS = {
    "soft cap": ScoreMod(
        lambda graph, scores, declare: graph.mul(graph.tanh(graph.div(scores, 5.0)), 5.0),
        lambda scores: 5 * torch.tanh(scores / 5),
    ),
    "relative": ScoreMod(_relative, lambda scores: scores + torch.sub(*_indices(scores))),
    "stripes": ScoreMod(_stripes, _stripes_in_torch),
}
