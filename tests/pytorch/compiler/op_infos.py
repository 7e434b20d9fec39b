"""Comparing with eager on PyTorch's own samples of its ops, forward and backward."""

import functools
import random

import torch
from torch.utils import _pytree

from tests.pytorch.compiler.watching import Watched
from tests.support.memory import DEVICE

_MOST_ELEMENTS = 20_000
# Beside twice the error of eager, in units of the type's precision and of the largest result.
_FLOOR = 4
_FLOOR_OF_FLOAT64 = 1024  # No wider type shows the error of eager.


@functools.cache
def all_op_infos():
    """By name. Importing them takes seconds."""
    from torch.testing._internal.common_methods_invocations import op_db

    return {".".join(filter(None, [op.name, op.variant_test_name])): op for op in op_db}


def samples_of(op, dtype, count):
    """A seeded choice, with none that is large."""
    # PyTorch's tracer resizes integer images by other formulas than eager does.
    resizes_integers = (
        op.name.endswith(("interpolate", "upsample_bilinear")) and dtype is torch.uint8
    )
    if dtype not in op.supported_dtypes(DEVICE) or resizes_integers:
        return []
    needs_gradient = op.supports_autograd and dtype in op.supported_backward_dtypes(DEVICE)
    torch.manual_seed(0)
    samples = [
        (sample.input, sample.args, sample.kwargs)
        for sample in op.sample_inputs(DEVICE, dtype, needs_gradient and dtype.is_floating_point)
        if not sample.kwargs.get("dropout_p")  # Our masks are not eager's.
    ]
    small = [one for one in samples if all(t.numel() <= _MOST_ELEMENTS for t in _tensors(one))]
    return random.Random(0).sample(small, min(count, len(small)))


def _tensors(nested):
    return [leaf for leaf in _pytree.tree_leaves(nested) if isinstance(leaf, torch.Tensor)]


def _as_function_of_tensors(op, sample):
    leaves, form = _pytree.tree_flatten(sample)

    def function(*tensors):
        given = iter(tensors)
        filled = [next(given) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        first, arguments, keywords = _pytree.tree_unflatten(filled, form)
        # A copy, so that a view too must be computed.
        return [result.clone() for result in _tensors(op(first, *arguments, **keywords))]

    return function


def _results(function, tensors, in_double=False):
    """The outputs, the inputs as they are afterwards, and the gradients."""

    def copied(tensor):
        dtype = torch.float64 if in_double and tensor.is_floating_point() else tensor.dtype
        return tensor.detach().to(dtype, copy=True).requires_grad_(tensor.requires_grad)

    inputs = [*map(copied, tensors)]
    outputs = function(*inputs)
    varied, reached = ([one for one in some if one.requires_grad] for some in (inputs, outputs))
    if not (varied and reached):
        return [*outputs, *inputs]
    generator = torch.Generator().manual_seed(1)
    seeds = [torch.randn(one.shape, generator=generator).bfloat16().to(one) for one in reached]
    gradients = torch.autograd.grad(reached, varied, seeds, materialize_grads=True)
    return [*outputs, *inputs, *gradients]


def check_sample(op, sample, dynamic=False):
    """Returns the watched function, or None if eager refuses the sample."""
    function, tensors = _as_function_of_tensors(op, sample), _tensors(sample)
    try:
        expected = _results(function, tensors)
    except Exception:
        return None
    try:
        # On a GPU, some of eager's constants stay float32 in float64, such as hardswish's sixth.
        is_double = any(one.dtype is torch.float64 for one in tensors)
        placed = [one.cpu() if is_double else one for one in tensors]
        exact = _results(function, placed, in_double=True)
    except Exception:  # An argument names the type.
        exact = expected
    torch.compiler.reset()
    torch.compiler.allow_in_graph(function)
    watched = Watched(lambda *inputs: function(*inputs), dynamic=dynamic)
    # Dynamo cannot break the graph inside the function.
    with torch._dynamo.config.patch(
        capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True
    ):
        found = _results(watched, tensors)
    for number, triple in enumerate(zip(found, expected, exact, strict=True)):
        _assert_as_good(
            *(one.detach().to(triple[0].device) for one in triple), f"result {number} for {sample}"
        )
    return watched


def _assert_as_good(found, eager, exact, label):
    assert (found.shape, found.dtype) == (eager.shape, eager.dtype), label
    if not eager.is_floating_point():
        assert torch.equal(found, eager) or torch.equal(found, exact.to(found)), label
    elif eager.numel():
        floor = _FLOOR_OF_FLOAT64 if eager.dtype is torch.float64 else _FLOOR
        precision = torch.finfo(eager.dtype).eps
        found, eager, exact = found.double(), eager.double(), exact.double()
        is_finite = eager.isfinite() & exact.isfinite()
        allowed = 2 * (eager - exact).where(is_finite, 0).abs().max()
        allowed += floor * precision * exact.where(is_finite, 0).abs().max().clamp(min=1)
        is_close = [torch.isclose(found, one, 0, allowed.item(), True) for one in (eager, exact)]
        assert (is_close[0] | is_close[1]).all(), f"{label}: {found} is not {eager}"
