"""Checks a graph's results, and its derived gradients, against a PyTorch function."""

import torch

from hipdnn_py import Graph
from tests.support.attention_oracle import assert_as_good_as_plain
from tests.support.memory import DEVICE


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def run(tier, declare, *buffers, dtype=None, **execute_options):
    """The graph, and its results. Each result starts as NaN, so all of it must be written."""
    floats = [buffer.dtype for buffer in buffers if buffer.is_floating_point()]
    graph = Graph(io_data_type=dtype or (floats or [buffers[0].dtype])[0])
    pack = {graph.tensor_like(buffer): buffer for buffer in buffers}
    outputs = [output.set_output(True) for output in as_list(declare(graph, *pack))]
    tier.build(graph)
    for output in outputs:
        buffer = torch.empty_strided(output.dim, output.stride, dtype=output.dtype, device=DEVICE)
        pack[output] = buffer.fill_(torch.nan if buffer.is_floating_point() else 1)
        pack[output] = buffer.view(()) if output.has_rank_0 else buffer
    workspace = torch.full([graph.get_workspace_size()], 255, dtype=torch.uint8, device=DEVICE)
    used = {tensor: buffer for tensor, buffer in pack.items() if tensor in graph.tensors}
    graph.execute(used, workspace, **execute_options)
    return graph, [pack[output] for output in outputs]


def check(tier, ours, theirs, *buffers, gradients=True, **gradient_options):
    """Returns the graph. Gradients are of the first result, by every float input."""
    varied = [at for at, one in enumerate(buffers) if gradients and one.is_floating_point()]
    first = as_list(theirs(*buffers))[0]
    weights = [torch.randn_like(first)] if varied else []

    def declare(graph, *tensors):
        results = as_list(ours(graph, *tensors[: len(buffers)]))
        if varied:
            inputs = [tensors[at] for at in varied]
            results += graph.gradients(results[0], inputs, tensors[-1], **gradient_options)
        return results

    def in_pytorch(convert):
        leaves = [
            convert(b).detach().requires_grad_() if b.is_floating_point() else b for b in buffers
        ]
        results = as_list(theirs(*leaves))
        if varied:
            inputs = [leaves[at] for at in varied]
            results += torch.autograd.grad(results[0], inputs, convert(weights[0]))
        return [result.detach() for result in results]

    graph, found = run(tier, declare, *buffers, *weights)
    plain, exact = in_pytorch(torch.clone), in_pytorch(torch.Tensor.double)
    for number, results in enumerate(zip(found, plain, exact, strict=True)):
        assert results[0].shape == results[2].shape
        assert_as_good_as_plain(f"result {number}", *results)
    return graph


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)
