"""What runs as one problem, and the schedule that fuses nothing."""

from collections.abc import Iterable, Iterator, Sequence

import attrs

from hipdnn_py.ir.chain import Chain, reading, storing
from hipdnn_py.ir.primitives import Attend, Dot, Map, Operation, Origin, Quantization, Reduce
from hipdnn_py.ir.problems import (
    Convolution,
    Matmul,
    Pointwise,
    Problem,
    ProductType,
    Quantize,
    Reduction,
)


@attrs.frozen
class Group:
    origins: tuple[Origin, ...]
    problem: Problem
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    chains: tuple[Chain, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(origin.name for origin in self.origins))

    @property
    def name(self) -> str:
        return self.origins[0].name


def make_group(
    anchor: Operation | None,
    chains: Sequence[Chain],
    maps: Iterable[Map] = (),
    product_type: ProductType = ProductType.FP64,
    remarks: Sequence[str] = (),
) -> Group:
    """`chains` are the anchor's prologues and then its epilogue, made from the `maps`."""
    reads = [read.tensor for chain in chains for read in chain.reads]
    inputs = tuple(dict.fromkeys(read.uid for read in reads if read.constant is None))
    outputs = tuple(write.tensor.uid for chain in chains for write in chain.writes)
    problem: Problem
    match anchor:
        case Attend(problem=problem):
            inputs, outputs = tuple(value.uid for value in anchor.inputs), tuple(anchor.output_uids)
        case Quantization():
            problem, outputs = Quantize(chains[0], anchor), tuple(anchor.output_uids)
        case Dot(window=window):
            parts = chains[0], chains[1], product_type, anchor.output.data_type, chains[2]
            problem = Convolution(*parts, window) if window else Matmul(*parts)
        case Reduce(combine=combine):
            problem = Reduction(chains[0], combine, anchor.output.data_type, chains[1])
        case _:
            problem = Pointwise(*chains)
    origins = tuple(dict.fromkeys(one.origin for one in (anchor, *maps) if one))
    return Group(origins, problem, inputs, outputs, tuple(chains), tuple(remarks))


def one_group_each(operations: Sequence[Operation]) -> Iterator[Group]:
    """Every operation but a view reads its operands from memory, and writes its results there."""
    for one in operations:
        match one:
            case Map():
                chain = Chain.from_maps(one.output.dims, [one], written=one.output_uids)
                yield make_group(None, [chain], [one])
            case Dot() | Reduce():
                yield make_group(one, [*map(reading, one.inputs), storing(one.output)])
            case Quantization():
                yield make_group(one, [reading(one.inputs[0])])
            case Attend():
                yield make_group(one, [])
