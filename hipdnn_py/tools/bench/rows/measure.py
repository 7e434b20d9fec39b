"""Norms, softmax, losses, RoPE and pooling, in bfloat16, on inputs well past the L2 cache."""

import functools
import math
from collections.abc import Iterator, Sequence

import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.pytorch import as_function, linear_cross_entropy
from hipdnn_py.tools.bench.contest import Row, check_close, contest
from hipdnn_py.tools.bench.rows.peers import PEERS, Function, listed, passes
from hipdnn_py.tools.bench.rows.workloads import LINEAR_LOSS, OPS, SUITES, Buffers, Workload

__all__ = ["PEERS", "SUITES", "measure"]


def our_function(workload: Workload, inputs: Buffers) -> Function:
    declare = OPS[workload.op].declare
    if declare is None:
        return linear_cross_entropy
    graph = Graph(io_data_type=torch.bfloat16)
    tensors = [graph.tensor_like(buffer) for buffer in inputs]
    declared = declare(graph, *tensors)
    results = [declared] if isinstance(declared, Tensor) else declared
    return as_function(graph, tensors, [result.set_output(True) for result in results])


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    op = OPS[workload.op]
    inputs = op.inputs(workload.dims)
    results = listed(op.in_pytorch(*inputs))
    gradients = [torch.randn_like(one) for one in results] if workload.with_gradients else []
    if len(workload.dims) == 4:  # The next layer's gradient has its channels last too.
        gradients = [one.contiguous(memory_format=torch.channels_last) for one in gradients]
    wide_inputs = [one.float() if one.is_floating_point() else one for one in inputs]
    expected = passes(op.in_pytorch, wide_inputs, [one.float() for one in gradients])()

    def check(who: str, found: Buffers) -> None:
        for one, right in zip(found, expected, strict=True):
            check_close(one.detach(), right.detach(), who)

    unit, work = _work(workload, inputs, results)
    prepared = {name: functools.partial(PEERS[name], workload, inputs, gradients) for name in peers}
    ours = passes(our_function(workload, inputs), inputs, gradients)
    yield Row(suite, workload, unit, *contest(ours, prepared, check, work))


def _work(workload: Workload, inputs: Buffers, results: Buffers) -> tuple[str, float]:
    if workload.op == LINEAR_LOSS:  # Three products.
        return "TFLOP/s", 6 * math.prod(workload.dims) / 1e12
    read, written = (sum(one.nbytes for one in some) for some in (inputs, results))
    # The backward pass reads the inputs and the results' gradients, and writes those of the inputs.
    return "GB/s", (3 * read + 2 * written if workload.with_gradients else read + written) / 1e9
