"""What runs as one problem, and the schedule that fuses nothing."""

from collections.abc import Iterable, Sequence

import attrs

from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.function import Operation, Origin, Primitive
from hipdnn_py.ir.primitives import Dot, Map, Quantization, Reduce, View
from hipdnn_py.ir.problems import (
    Convolution,
    Matmul,
    Pointwise,
    Problem,
    ProductType,
    Quantize,
    Reduction,
)
from hipdnn_py.ir.values import TensorSpec


@attrs.frozen
class Group:
    origins: tuple[Origin, ...]
    problem: Problem
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    chains: tuple[Chain, ...] = ()
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        anchor: Operation | None,
        chains: Sequence[Chain],
        members: Iterable[Operation],
        product_type: ProductType,
        remarks: Sequence[str] = (),
    ) -> "Group":
        """`chains` are the anchor's prologues and then its epilogue, made from the `members`."""
        primitive = anchor.primitive if anchor else None
        if anchor and isinstance(primitive, Attention):
            return cls((anchor.origin,), primitive, anchor.inputs, anchor.outputs)
        reads = [read.tensor for chain in chains for read in chain.reads]
        outputs = tuple(write.tensor.uid for chain in chains for write in chain.writes)
        return cls(
            origins=tuple(dict.fromkeys(one.origin for one in (anchor, *members) if one)),
            problem=_problem(primitive, chains, product_type),
            inputs=tuple(dict.fromkeys(read.uid for read in reads if read.constant is None)),
            outputs=anchor.outputs if anchor and isinstance(primitive, Quantization) else outputs,
            chains=tuple(chains),
            remarks=tuple(remarks),
        )

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(origin.name for origin in self.origins))

    @property
    def name(self) -> str:
        return self.origins[0].name


def _problem(anchor: Primitive | None, chains: Sequence[Chain], products: ProductType) -> Problem:
    match anchor:
        case Dot(output=sums, window=window):
            parts = chains[0], chains[1], products, sums.data_type, chains[2]
            return Convolution(*parts, window) if window else Matmul(*parts)
        case Reduce(output=total, combine=combine):
            return Reduction(chains[0], combine, total.data_type, chains[1])
        case Quantization():
            return Quantize(chains[0], anchor)
    return Pointwise(*chains)


def one_group_each(operations: Sequence[Operation]) -> list[Group]:
    """Every operation reads its operands from memory, and writes its results there."""

    def reading(value: TensorSpec) -> Chain:
        return Chain.of(value.dims, (), (), argument=None, result=value)

    def writing(value: TensorSpec) -> Chain:
        return Chain.of(value.dims, (), [value.uid], argument=value, result=None)

    groups = []
    for operation in operations:
        anchor: Operation | None = operation
        match primitive := operation.primitive:
            case View():
                continue
            case Map(output=result):
                anchor, chains = (
                    None,
                    [Chain.of(result.dims, [primitive], [result.uid], None, None)],
                )
            case Dot() | Reduce():
                chains = [*map(reading, primitive.operands), writing(primitive.output)]
            case Quantization():
                chains = [reading(primitive.source)]
            case _:
                chains = []
        groups.append(Group.of(anchor, chains, [operation], ProductType.FP64))
    return groups
