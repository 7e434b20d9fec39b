"""Attention, forward and backward."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs
import torch
from torch.nn.attention import SDPBackend

from hipdnn_py.tools.bench.attention.cudnn_peer import cudnn_graph_pass
from hipdnn_py.tools.bench.attention.ours import graph_pass
from hipdnn_py.tools.bench.attention.pytorch_peers import flex_pass, sdpa_pass
from hipdnn_py.tools.bench.attention.workloads import SUITES as SUITES
from hipdnn_py.tools.bench.attention.workloads import Inputs, Pass, Workload
from hipdnn_py.tools.bench.contest import OURS, Row, check_close, contest

Peer = Callable[[Workload, Inputs, bool], Pass | None]
PEERS: Mapping[str, Peer] = {
    "cudnn": functools.partial(sdpa_pass, SDPBackend.CUDNN_ATTENTION),
    "cudnn_graph": cudnn_graph_pass,
    "flash": functools.partial(sdpa_pass, SDPBackend.FLASH_ATTENTION),
    "efficient": functools.partial(sdpa_pass, SDPBackend.EFFICIENT_ATTENTION),
    "flex": flex_pass,
}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    inputs = workload.random_inputs()
    if workload.deterministic:
        yield _measure_pass(suite, workload, inputs, True, {"default": _our_default})
    else:
        if workload.tier:  # This peer too has none of Hopper's own instructions.
            peers = [peer for peer in peers if peer == "flash"]
        for backward in (False, True):
            yield _measure_pass(suite, workload, inputs, backward, {p: PEERS[p] for p in peers})


def _our_default(workload: Workload, inputs: Inputs, backward: bool) -> Pass:
    return graph_pass(attrs.evolve(workload, deterministic=False), inputs, backward)


def _measure_pass(
    suite: str, workload: Workload, inputs: Inputs, backward: bool, peers: Mapping[str, Peer]
) -> Row:
    sample = Inputs._make(t if t is None else _sample_of(t, workload) for t in inputs)
    expected = graph_pass(attrs.evolve(workload, packed=()), sample, backward, "reference")()

    def check(who: str, results: Sequence[torch.Tensor]) -> None:
        if who == OURS or not workload.dropout:  # Each library draws its own mask.
            for result, wanted in zip(results, expected, strict=True):
                check_close(_sample_of(result, workload), wanted, who)

    results = contest(
        graph_pass(workload, inputs, backward),
        {name: functools.partial(peer, workload, inputs, backward) for name, peer in peers.items()},
        check,
        work=workload.operations(backward) / 1e12,
    )
    return Row(f"{suite}, {'backward' if backward else 'forward'}", workload, "TFLOP/s", *results)


def _sample_of(tensor: torch.Tensor, workload: Workload) -> torch.Tensor:
    """The first sequence and group of heads. ALiBi's slopes depend on all heads being there."""
    heads = tensor.shape[1] // (1 if workload.alibi else workload.kv_heads)
    length = workload.packed[0] if workload.packed else None
    return tensor[:1, :heads, :length].detach()
