"""Maps, reductions, products and quantization, each computed in float64 and then rounded."""

import math
from collections.abc import Callable

import attrs
import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dtypes import LARGEST, DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.chain import Chain, Read
from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_py.ir.primitives import Combine, Quantization
from hipdnn_py.ir.problems import (
    Contraction,
    Convolution,
    Gathering,
    GroupedMatmul,
    Matmul,
    Overwriting,
    Pointwise,
    Quantize,
    Reduction,
    Rows,
    Scattering,
)
from hipdnn_reference import formats
from hipdnn_reference.convolution import convolve
from hipdnn_reference.pointwise import as_tensor, evaluate

_COMBINES: dict[Combine, Callable[..., torch.Tensor]] = {
    Combine.ADD: torch.sum,
    Combine.MUL: torch.prod,
    Combine.MIN: torch.amin,
    Combine.MAX: torch.amax,
    Combine.MEAN: torch.mean,
    Combine.DEVIATION: lambda x, axis: torch.std(x, axis, correction=0),
    Combine.ROOT_MEAN_SQUARE: lambda x, axis: x.square().mean(axis).sqrt(),
    Combine.SUM_EXP: lambda x, axis: (x - x.amax(axis, keepdim=True)).exp().sum(axis),
}


def _device(chain: Chain, buffers: Buffers) -> torch.device:
    output: torch.Tensor = buffers[chain.writes[0].tensor.uid]
    return output.device


def _run(
    chain: Chain, buffers: Buffers, device: torch.device, *arguments: torch.Tensor
) -> list[torch.Tensor]:
    """Does the chain's writes, and returns its results."""

    def index(axis: int) -> torch.Tensor:
        return torch.arange(chain.dims[axis], device=device).view(-1, *[1] * (-axis - 1))

    def load(read: Read) -> torch.Tensor:
        tensor = read.tensor
        if tensor.is_pass_by_value:
            number = buffers[tensor.uid] if tensor.constant is None else tensor.constant
            return as_tensor(number, device)
        values = formats.load(tensor, buffers[tensor.uid])
        for axis, size in enumerate(read.block, -len(chain.dims)):
            if size > 1 or read.repeats(axis, chain.dims[axis]):
                entries = index(axis).flatten() // size % tensor.dims[axis]
                values = values.index_select(axis, entries)
            if isinstance(sampling := read.sampling(axis), Unshuffling):
                runs = torch.unflatten(values, axis, (-1, sampling.COLUMNS, sampling.ROWS))
                values = runs.transpose(axis - 1, axis).reshape(values.shape)
            elif sampling:
                places = index(axis) * sampling.step + sampling.offset
                sources = places // sampling.spacing
                nearest = sources.clamp(0, tensor.dims[axis] - 1)
                taken = values.index_select(axis, nearest.flatten())
                is_between = (places % sampling.spacing != 0) & (not sampling.rounds_down)
                values = taken.masked_fill((nearest != sources) | is_between, read.fill)
        return values

    given = [*(arguments or [as_tensor(0, device)]), *map(load, chain.reads)]
    values = evaluate(chain, given, index)
    for write in chain.writes:
        buffers[write.tensor.uid].copy_(values[write.value])
    return [values[position].expand(chain.dims) for position in chain.results]


def pointwise(problem: Pointwise, buffers: Buffers) -> None:
    _run(problem.chain, buffers, _device(problem.chain, buffers))


def reduction(problem: Reduction, buffers: Buffers) -> None:
    device = _device(problem.epilogue, buffers)
    (terms,) = _run(problem.terms, buffers, device)
    total = _combined(terms, problem.combine, problem.epilogue.dims)
    _run(problem.epilogue, buffers, device, total)


def rows(problem: Rows, buffers: Buffers) -> None:
    """Only a schedule that fuses has row regions. This lets tests run such a schedule quickly."""
    body, column_epilogue = problem.body, problem.column_epilogue
    chains = filter(None, (body, problem.row_epilogue, column_epilogue))
    device = _device(next(chain for chain in chains if chain.writes), buffers)
    totals = [as_tensor(0, device)] * len(problem.totals)
    for number, total in enumerate(problem.totals):
        terms = _run(attrs.evolve(body, writes=()), buffers, device, *totals)[number]
        totals[number] = _combined(terms, total.combine, problem.row_epilogue.dims)
    column_terms = _run(attrs.evolve(body, writes=()), buffers, device, *totals)[len(totals) :]
    if column_epilogue:
        sums = [_combined(terms, Combine.ADD, column_epilogue.dims) for terms in column_terms]
        _run(column_epilogue, buffers, device, *sums)
    _run(body, buffers, device, *totals)
    _run(problem.row_epilogue, buffers, device, *totals)


def _combined(terms: torch.Tensor, combine: Combine, dims: tuple[int, ...]) -> torch.Tensor:
    """Over the axes on which `dims` have 1."""
    terms = terms.double() if terms.is_floating_point() else terms
    order = sorted(range(len(dims)), key=lambda axis: dims[axis] == 1)
    return _COMBINES[combine](terms.permute(order).reshape(math.prod(dims), -1), 1).reshape(dims)


def gather(problem: Gathering, buffers: Buffers) -> None:
    source, indices = buffers[problem.source.uid], buffers[problem.indices.uid].long()
    nearest = indices.clamp(0, source.shape[problem.axis] - 1)
    _run(problem.epilogue, buffers, source.device, source.take_along_dim(nearest, problem.axis))


def scatter_add(problem: Scattering, buffers: Buffers) -> None:
    output, indices = buffers[problem.sums.uid], buffers[problem.indices.uid].long()
    (terms,), size = _run(problem.terms, buffers, output.device), output.shape[problem.axis]
    nearest = indices.clamp(0, size - 1)
    terms = terms.double().where(nearest == indices, 0)
    # On the CPU, the order of the sums is fixed.
    zeros = torch.zeros(output.shape, dtype=torch.float64, device="cpu")
    output.copy_(zeros.scatter_add_(problem.axis, nearest.expand_as(terms).cpu(), terms.cpu()))


def overwrite(problem: Overwriting, buffers: Buffers) -> None:
    result, indices = buffers[problem.result.uid], buffers[problem.indices.uid].long()
    values = _run(problem.values, buffers, result.device)[0].to(result.dtype)
    result.scatter_(problem.axis, indices.expand_as(values), values)


def matmul(problem: Matmul, buffers: Buffers) -> None:
    device, operands = _device(problem.epilogue, buffers), []
    for chain in filter(None, (problem.a, problem.b, problem.second_b)):
        values = _run(chain, buffers, device)[0].double()
        for axis, size in enumerate(problem.epilogue.dims[:-2]):
            if 1 < chain.dims[axis] < size:
                values = values.repeat_interleave(size // chain.dims[axis], axis)
        operands.append(values)
    _finish(problem, buffers, *(torch.matmul(operands[0], b) for b in operands[1:]))


def grouped_matmul(problem: GroupedMatmul, buffers: Buffers) -> None:
    device, offsets = _device(problem.epilogue, buffers), buffers[problem.offsets.uid].tolist()
    chains = filter(None, (problem.a, problem.b, problem.second_b))
    a, *all_b = (_run(chain, buffers, device)[0].double() for chain in chains)
    slices = problem.segments.slices(offsets, problem.length)
    results = [a.new_full(problem.epilogue.dims, 0 if slices else torch.nan) for _ in all_b]
    for b, result in zip(all_b, results, strict=True):
        for expert, own in enumerate(slices or ()):
            if problem.segments.cut_sums:
                result[expert] = a[0, :, own] @ b[0, own]
            else:
                result[0, own] = a[0, own] @ b[expert]
    _finish(problem, buffers, *results)


def convolution(problem: Convolution, buffers: Buffers) -> None:
    device = _device(problem.epilogue, buffers)
    a, b = (_run(chain, buffers, device)[0].double() for chain in (problem.a, problem.b))
    _finish(problem, buffers, convolve(problem.window, a, b, problem.epilogue.dims))


def _finish(problem: Contraction, buffers: Buffers, *accumulators: torch.Tensor) -> None:
    _run(problem.epilogue, buffers, accumulators[0].device, *accumulators)
    if problem.statistics:
        rows(problem.statistics, buffers)


def quantize(problem: Quantize, buffers: Buffers) -> None:
    how = problem.quantization
    output, length = buffers[how.output.uid], problem.source.dims[how.axis]
    values = _run(problem.source, buffers, output.device)[0].float().movedim(how.axis, -1)
    spare = layout.round_up(length, how.block_size) - length
    blocks = torch.unflatten(torch.nn.functional.pad(values, (0, spare)), -1, (-1, how.block_size))
    scales = _scales(blocks.abs().amax(-1, keepdim=True), how)
    narrow = torch.where(scales > 0, blocks / scales, 0).flatten(-2)[..., :length]
    formats.store_nearest(how.output, output, narrow.movedim(-1, how.axis))
    scales = scales.squeeze(-1).movedim(-1, how.axis)
    padded = buffers[how.scale.uid]
    (padded.view(torch.uint8) if padded.itemsize == 1 else padded).zero_()
    padded[tuple(map(slice, scales.shape))].copy_(scales)


def _scales(sizes: torch.Tensor, how: Quantization) -> torch.Tensor:
    """As float32, from each block's largest magnitude."""
    largest, dtype = LARGEST[how.output.data_type], how.scale.torch_type
    if how.scale.data_type is DataType.FP8_E8M0:
        (fractions, exponents), (top, top_exponent) = sizes.frexp(), math.frexp(largest)
        exponents = exponents - top_exponent + (fractions > top) * (not how.round_scale_down)
        scales = torch.exp2(exponents.where(sizes > 0, -127).clamp(min=-127).double()).float()
    else:
        wanted = (sizes.double() / largest).float().clamp(max=torch.finfo(dtype).max)
        nearest = wanted.to(dtype)
        bits = nearest.view({1: torch.int8, 2: torch.int16, 4: torch.int32}[dtype.itemsize])
        scales = (bits + (nearest.float() < wanted)).view(dtype).float()
    return scales.where(sizes.isfinite(), torch.nan)
