"""What runs as one problem, and the schedule that fuses nothing."""

from collections.abc import Iterable, Iterator, Sequence

import attrs

from hipdnn_py.ir.chain import Chain, reading, storing
from hipdnn_py.ir.primitives import (
    Attend,
    Dot,
    Gather,
    Map,
    Operation,
    Origin,
    Overwrite,
    Quantization,
    Reduce,
    ScatterAdd,
)
from hipdnn_py.ir.problems import (
    Contraction,
    Convolution,
    Gathering,
    GroupedMatmul,
    Matmul,
    Overwriting,
    Pointwise,
    Problem,
    ProductType,
    Quantize,
    Reduction,
    Rows,
    Scattering,
    Total,
)


@attrs.frozen
class Group:
    origins: tuple[Origin, ...]
    problem: Problem
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    chains: tuple[Chain, ...] = ()
    remarks: tuple[str, ...] = ()
    read_at_any_index: tuple[int, ...] = ()  # The uids of a gather's source and indices.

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
    inputs, outputs = _inputs(chains), _outputs(chains)
    problem: Problem
    match anchor:
        case Attend(problem=problem):
            inputs, outputs = tuple(value.uid for value in anchor.inputs), tuple(anchor.output_uids)
        case Quantization():
            problem, outputs = Quantize(chains[0], anchor), tuple(anchor.output_uids)
        case Gather([source, indices], axis=axis):
            problem = Gathering(source, indices, axis, chains[0])
            inputs = tuple(dict.fromkeys((source.uid, indices.uid, *inputs)))
        case ScatterAdd([_, indices], [sums], axis, is_deterministic):
            problem = Scattering(chains[0], indices, axis, sums, is_deterministic)
            inputs, outputs = tuple(dict.fromkeys((indices.uid, *inputs))), (sums.uid,)
        case Overwrite([_, indices, _], [result], axis):
            problem = Overwriting(chains[0], indices, axis, result)
            inputs, outputs = tuple(dict.fromkeys((indices.uid, *inputs))), (result.uid,)
        case Dot(window=window, segments=segments):
            parts = chains[0], chains[1], product_type, anchor.output.data_type, chains[-1]
            second_b = chains[2] if len(anchor.outputs) > 1 else None
            if window:
                problem = Convolution(*parts, window)
            elif segments:
                (offsets,) = anchor.offsets
                problem = GroupedMatmul(*parts, segments, offsets, second_b=second_b)
                inputs = tuple(dict.fromkeys((*inputs, offsets.uid)))
            else:
                problem = Matmul(*parts, second_b=second_b)
        case Reduce(combine=combine):
            problem = Reduction(chains[0], combine, anchor.output.data_type, chains[1])
        case _:
            problem = Pointwise(*chains)
    anywhere = (
        tuple(anchor.input_uids) if isinstance(anchor, Gather | ScatterAdd | Overwrite) else ()
    )
    origins = tuple(dict.fromkeys(one.origin for one in (anchor, *maps) if one))
    return Group(origins, problem, inputs, outputs, tuple(chains), tuple(remarks), anywhere)


def make_row_region(
    reduces: Sequence[Reduce],
    column_sums: Sequence[Reduce],
    chains: Sequence[Chain],
    maps: Iterable[Map],
) -> Group:
    """`chains` are the body, the row epilogue, and with column sums the column epilogue."""
    totals = tuple(Total(one.combine, one.output.data_type) for one in reduces)
    column_types = tuple(one.output.data_type for one in column_sums)
    problem = Rows(chains[0], totals, chains[1], column_types, chains[2] if column_sums else None)
    origins = tuple(dict.fromkeys(one.origin for one in (*reduces, *column_sums, *maps)))
    return Group(origins, problem, _inputs(chains), _outputs(chains), tuple(chains))


def with_statistics_of(product: Group, region: Group) -> Group:
    """One group from a matmul or a convolution, and a region that reduces its result."""
    assert isinstance(product.problem, Contraction) and isinstance(region.problem, Rows)
    inputs = (uid for uid in (*product.inputs, *region.inputs) if uid not in product.outputs)
    return attrs.evolve(
        product,
        origins=tuple(dict.fromkeys(product.origins + region.origins)),
        problem=attrs.evolve(product.problem, statistics=region.problem),
        inputs=tuple(dict.fromkeys(inputs)),
        outputs=product.outputs + region.outputs,
        chains=product.chains + region.chains,
    )


def _inputs(chains: Sequence[Chain]) -> tuple[int, ...]:
    reads = [read.tensor for chain in chains for read in chain.reads]
    return tuple(dict.fromkeys(read.uid for read in reads if read.constant is None))


def _outputs(chains: Sequence[Chain]) -> tuple[int, ...]:
    return tuple(write.tensor.uid for chain in chains for write in chain.writes)


def one_group_each(operations: Sequence[Operation]) -> Iterator[Group]:
    """Every operation but a view reads its operands from memory, and writes its results there."""
    for one in operations:
        match one:
            case Map():
                chain = Chain.from_maps(one.output.dims, [one], written=one.output_uids)
                yield make_group(None, [chain], [one])
            case Dot():
                yield make_group(one, [*map(reading, one.operands), storing(one.output)])
            case Reduce():
                yield make_group(one, [*map(reading, one.inputs), storing(one.output)])
            case Gather():
                yield make_group(one, [storing(one.output)])
            case Quantization() | ScatterAdd() | Overwrite():
                yield make_group(one, [reading(one.inputs[0])])
            case Attend():
                yield make_group(one, [])
