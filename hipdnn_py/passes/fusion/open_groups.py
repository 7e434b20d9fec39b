"""Groups that may still grow, and how each is frozen at the end."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.primitives import Dot, Map, Operation, Reduce
from hipdnn_py.ir.problems import ProductType
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.group import Group, make_group, make_row_region, with_statistics_of
from hipdnn_py.passes.fusion.rows import is_by_channel, is_column_sum, needs_row_kernels

_MOST_REDUCTIONS = 8  # Each takes registers for every element of a tile.

Subgraph = dict[int, Map]  # By the uids of their results.


def leaves(maps: Subgraph) -> Iterator[tuple[int, bool]]:
    """The uids that they take from outside, and whether each could come in registers."""
    for operation in maps.values():
        for number, tensor in enumerate(operation.inputs, 1):
            in_memory = bool(operation.input_in_memory) and number == len(operation.inputs)
            if not tensor.is_pass_by_value and (in_memory or tensor.uid not in maps):
                yield tensor.uid, not in_memory


@attrs.define(eq=False)
class OpenChain:
    position: int  # Of its group.
    dims: tuple[int, ...]
    maps: Subgraph = attrs.Factory(dict)
    arguments: Sequence[TensorSpec] = ()  # Only an epilogue has any.
    results: Sequence[TensorSpec] = ()


# Gives the uids of the values that a chain must write to memory.
Written = Callable[[OpenChain], set[int]]


@attrs.define(eq=False)
class OpenGroup:
    anchor: Operation | None = None
    chains: list[OpenChain] = attrs.Factory(list)

    def sees(self, chain: OpenChain, other: OpenChain | None) -> bool:
        """Whether one of its chains has the values of the other in registers."""
        return chain is other

    def frozen(self, written: Written, order: Mapping[int, int]) -> Group:
        chains = [_frozen(chain, written(chain), order) for chain in self.chains]
        return make_group(self.anchor, chains, self._maps())

    def _maps(self) -> list[Map]:
        return [one for chain in self.chains for one in chain.maps.values()]


@attrs.define(eq=False)
class OpenRegion(OpenGroup):
    """Reductions of one index space. Its chains are the body, and an epilogue for each list."""

    reduces: list[Reduce] = attrs.Factory(list)
    column_sums: list[Reduce] = attrs.Factory(list)

    def sees(self, chain: OpenChain, other: OpenChain | None) -> bool:
        """The body computes again what it needs of the row epilogue."""
        return chain is other or (chain is self.chains[0] and other in self.chains[1:2])

    def takes(self, reduce: Reduce, needed: Subgraph) -> bool:
        """`needed` has the maps that would join the body with it."""
        if len(self.reduces) + len(self.column_sums) >= _MOST_REDUCTIONS:
            return False
        first = self.reduces[0]
        if reduce.output.dims == first.output.dims or is_column_sum(reduce, beside=first):
            return True
        return self._could_turn(reduce, needed)

    def _could_turn(self, reduce: Reduce, needed: Subgraph) -> bool:
        """Whether its reductions so far could be the column sums of this one.

        A gradient gives the sums for a norm's scale and bias before those of the rows.
        """
        are_sums = all(is_column_sum(one, beside=reduce) for one in self.reduces)
        terms = [one.inputs[0] for one in (*self.reduces, reduce)]
        return are_sums and not self.column_sums and not self._used_of_epilogue(needed, terms)

    def add(self, reduce: Reduce) -> OpenChain:
        """Returns the epilogue that gets its result."""
        body = self.chains[0]
        first = self.reduces[0] if self.reduces else reduce
        is_along_rows = reduce.output.dims == first.output.dims
        if not is_along_rows and not is_column_sum(reduce, beside=first):
            self.reduces, self.column_sums = [], self.reduces
            self.chains.insert(1, OpenChain(body.position, reduce.output.dims))
            is_along_rows = True
        members, number = (self.reduces, 1) if is_along_rows else (self.column_sums, 2)
        members.append(reduce)
        body.results = [one.inputs[0] for one in (*self.reduces, *self.column_sums)]
        if len(self.chains) == number:
            self.chains.append(OpenChain(body.position, reduce.output.dims))
        self.chains[number].arguments = [one.output for one in members]
        return self.chains[number]

    def _used_of_epilogue(self, more: Subgraph, terms: Sequence[TensorSpec]) -> set[int]:
        """The uids of the totals, and of the row epilogue's results, that the body rests on."""
        body, epilogue = self.chains[:2]
        own = {*epilogue.maps, *(total.uid for total in epilogue.arguments)}
        maps = body.maps | more
        waiting = [uid for uid, _ in leaves(maps)] + [t.uid for t in terms if t.uid not in maps]
        used = set()
        while waiting:
            if (uid := waiting.pop()) in own and uid not in used:
                used.add(uid)
                waiting += epilogue.maps[uid].input_uids if uid in epilogue.maps else []
        return used

    def frozen(self, written: Written, order: Mapping[int, int]) -> Group:
        terms = self.chains[0].results
        is_one_reduction = len(terms) == 1 and not needs_row_kernels(self.reduces[0])
        if is_one_reduction and not self._used_of_epilogue({}, terms):
            return super().frozen(written, order)
        return self.as_rows(written, order)

    def as_rows(self, written: Written, order: Mapping[int, int]) -> Group:
        body, row_epilogue = self.chains[:2]
        used = self._used_of_epilogue({}, body.results)
        again = {uid: one for uid, one in row_epilogue.maps.items() if uid in used}
        whole = attrs.evolve(body, maps=body.maps | again, arguments=row_epilogue.arguments)
        chains = [_frozen(whole, written(body), order)]
        chains += [_frozen(chain, written(chain), order) for chain in self.chains[1:]]
        return make_row_region(self.reduces, self.column_sums, chains, self._maps())


@attrs.define(eq=False)
class OpenProduct(OpenGroup):
    """A matmul or a convolution. Its chains are the prologues and the epilogue."""

    product_type: ProductType = ProductType.FP32
    remarks: list[str] = attrs.Factory(list)
    statistics: OpenRegion | None = None
    reduced_uid: int | None = None  # Of the one result that the statistics read.

    def takes_statistic(self, reduce: Reduce, maps: Subgraph, source: TensorSpec) -> bool:
        """`maps` make the terms from `source`, which is a result of the epilogue."""
        assert isinstance(self.anchor, Dot)
        if self.anchor.segments:
            return False
        if self.statistics and len(self.statistics.reduces) >= _MOST_REDUCTIONS:
            return False
        is_plain = all(one.is_plain for one in maps.values()) and len(self.anchor.outputs) == 1
        is_same = self.reduced_uid in (None, source.uid)
        return is_plain and is_same and is_by_channel(reduce, source, self.anchor)

    def add_statistic(self, reduce: Reduce, maps: Subgraph, source: TensorSpec) -> OpenChain:
        """Returns the epilogue that gets its result."""
        body = OpenChain(self.chains[-1].position, source.dims)
        self.statistics = self.statistics or OpenRegion(reduce, [body])
        self.statistics.chains[0].maps |= maps
        self.reduced_uid = source.uid
        return self.statistics.add(reduce)

    def frozen(self, written: Written, order: Mapping[int, int]) -> Group:
        chains = [_frozen(chain, written(chain), order) for chain in self.chains]
        group = make_group(self.anchor, chains, self._maps(), self.product_type, self.remarks)
        if self.statistics is None:
            return group
        return with_statistics_of(group, self.statistics.as_rows(written, order))


def _frozen(chain: OpenChain, written: set[int], order: Mapping[int, int]) -> Chain:
    # Joined subgraphs may be out of order: one can compute a result that another only reads.
    maps = [chain.maps[uid] for uid in sorted(chain.maps, key=order.__getitem__)]
    return Chain.from_maps(
        chain.dims, maps, arguments=chain.arguments, written=written, results=chain.results
    )
