"""The layouts of views, against PyTorch's."""

import random

import torch

from hipdnn_py.ir.index_maps import Layout, Permute, Reshape, Slice, Span


def layout_of(tensor):
    return Layout(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())


def random_factors(draw, count):
    """Dims of that many elements, with some of size 1."""
    dims = []
    while count != 1:
        dims.append(draw.choice([size for size in range(1, count + 1) if count % size == 0]))
        count //= dims[-1]
    return (*dims, *[1] * draw.randint(not dims, 1))


def test_random_views_have_pytorch_s_strides():
    draw, copies = random.Random(0), 0
    for _ in range(500):
        source = torch.empty(random_factors(draw, 72))
        order = tuple(draw.sample(range(source.dim()), source.dim()))
        permuted = source.permute(order)
        assert Permute(order).apply(layout_of(source)) == layout_of(permuted)

        kept = [range(n)[draw.randint(0, n // 3) :: draw.choice([1, 1, 2])] for n in permuted.shape]
        sliced = permuted[tuple(slice(one.start, one.stop, one.step) for one in kept)]
        spans = tuple(Span(len(one), one.start, one.step) for one in kept)
        assert Slice(spans).apply(layout_of(permuted)) == layout_of(sliced)

        reshaped = sliced.reshape(random_factors(draw, sliced.numel()))
        is_copy = reshaped.untyped_storage() is not source.untyped_storage()
        found = Reshape(tuple(reshaped.shape)).apply(layout_of(sliced))
        assert found == (None if is_copy else layout_of(reshaped))
        copies += is_copy
    assert 50 < copies < 450
