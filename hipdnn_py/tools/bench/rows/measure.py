"""Norms, softmax, losses, RoPE and pooling, in bfloat16, on inputs well past the L2 cache."""

import functools
from collections.abc import Iterator, Sequence

import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.pytorch import as_function
from hipdnn_py.tools.bench.contest import Row, check_close, contest
from hipdnn_py.tools.bench.rows.peers import PEERS, Function, listed, passes
from hipdnn_py.tools.bench.rows.workloads import OPS, SUITES, Buffers, Workload

__all__ = ["PEERS", "SUITES", "measure"]


def our_function(workload: Workload, inputs: Buffers) -> Function:
    graph = Graph(io_data_type=torch.bfloat16)
    tensors = [graph.tensor_like(buffer) for buffer in inputs]
    declared = OPS[workload.op].declare(graph, *tensors)
    results = [declared] if isinstance(declared, Tensor) else declared
    return as_function(graph, tensors, [result.set_output(True) for result in results])


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    op = OPS[workload.op]
    inputs = op.inputs(workload.dims)
    results = listed(op.in_pytorch(*inputs))
    gradients = [torch.randn_like(one) for one in results] if workload.with_gradients else []
    wide_inputs = [one.float() if one.is_floating_point() else one for one in inputs]
    expected = passes(op.in_pytorch, wide_inputs, [one.float() for one in gradients])()

    def check(who: str, found: Buffers) -> None:
        for one, right in zip(found, expected, strict=True):
            check_close(one.detach(), right.detach(), who)

    # Each operand counts once in each pass. The backward pass reads the inputs again.
    input_bytes, result_bytes = (sum(one.nbytes for one in some) for some in (inputs, results))
    moved = 3 * input_bytes + 2 * result_bytes if gradients else input_bytes + result_bytes
    prepared = {name: functools.partial(PEERS[name], workload, inputs, gradients) for name in peers}
    ours = passes(our_function(workload, inputs), inputs, gradients)
    yield Row(suite, workload, "GB/s", *contest(ours, prepared, check, work=moved / 1e9))
