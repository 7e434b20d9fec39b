"""A convolution of any rank, as one grouped product for each position in the filter."""

import itertools
from collections.abc import Iterable

import torch

from hipdnn_py.ir.window import Direction, Window


def _spatial(tensor: torch.Tensor, indices: Iterable[slice | int]) -> torch.Tensor:
    return tensor[(slice(None), slice(None), *indices)]


def convolve(
    window: Window, a: torch.Tensor, b: torch.Tensor, dims: tuple[int, ...]
) -> torch.Tensor:
    result, axes = a.new_zeros(dims), window.axes
    image, filters, output = {
        Direction.FPROP: (a, b, result),
        Direction.DGRAD: (result, b, a),
        Direction.WGRAD: (a, result, b),
    }[window.direction]
    lengths = (
        max(axis.padding + axis.image, axis.output * axis.stride + axis.filter_size * axis.dilation)
        for axis in axes
    )
    padded = image.new_zeros(*image.shape[:2], *lengths)
    inside = _spatial(padded, (slice(axis.padding, axis.padding + axis.image) for axis in axes))
    inside.copy_(image)
    by_group = (window.groups, -1)
    y = torch.unflatten(output, 1, by_group)
    for position in itertools.product(*(range(axis.filter_size) for axis in axes)):
        under = (
            slice(at * axis.dilation, at * axis.dilation + axis.output * axis.stride, axis.stride)
            for at, axis in zip(position, axes, strict=True)
        )
        x = torch.unflatten(_spatial(padded, under), 1, by_group)
        in_filter = (-1 - at if window.is_flipped else at for at in position)
        w = torch.unflatten(_spatial(filters, in_filter), 0, by_group)
        if window.direction is Direction.FPROP:
            y += torch.einsum("ngc...,gkc->ngk...", x, w)
        elif window.direction is Direction.DGRAD:
            x += torch.einsum("ngk...,gkc->ngc...", y, w)
        else:
            w += torch.einsum("ngkp,ngcp->gkc", y.flatten(3), x.flatten(3))
    return inside if window.direction is Direction.DGRAD else result
