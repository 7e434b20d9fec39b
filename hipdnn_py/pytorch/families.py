"""Plans for tensors of any layout. Each of their dims and strides is a size.

A variant is one generated function, from reading those numbers to the last launch. So a new length
costs what a repeated one does, and nothing is kept for it.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from hipdnn_py.common.torch_internals import likeness_check
from hipdnn_py.dispatch.gpu_step import address_of, buffer_of
from hipdnn_py.ir.sizes import Dims, Sizes
from hipdnn_py.ir.sizes.programs import SIZES, Code, Program, Variable, size_named
from hipdnn_py.ir.sizes.variants import MOST_VARIANTS, Variant, Variants
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.runtime import running
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.tensor import TensorAttributes

Results = Sequence[torch.Tensor]
Writer = Callable[[Program], object]  # It adds a variant's work, and gives code for the results.
_Function = Callable[[Results], Results | None]  # None if a guard fails.

_RECENT = 16  # So many are tried in turn, since the layers of a model may differ.


class Description(NamedTuple):
    """All that a plan depends on."""

    dims: Dims
    strides: Dims
    dtype: torch.dtype
    device: torch.device
    past_alignment: int  # In bytes.


class _Kind(NamedTuple):
    """What the variants of one trace have in common."""

    rank: int
    dtype: torch.dtype
    device: torch.device
    past_alignment: int
    has_memory: bool


def tensor_at(position: int) -> Variable:
    return Variable(("tensor", position), Code("tensors[{}]", position))


def _address_at(position: int) -> Variable:
    return Variable(("tensor's address", position), Code("{}.data_ptr()", tensor_at(position)))


class Family:
    """All the plans for one computation. Threads may share this."""

    def __init__(self, build: Callable[[Sequence[Description]], Writer]) -> None:
        self._build = build
        self._variants_for = functools.cache(self._new_variants)
        self._function_for = functools.lru_cache(MOST_VARIANTS)(_new_function)
        self._recent: list[tuple[Callable[..., bool], _Function]] = []

    def run(self, tensors: Results) -> Results:
        return self.run_if_recent(tensors) or self._run_after_search(tensors)

    def run_if_recent(self, tensors: Results) -> Results | None:
        """None unless they are like those of a recent call, in class, type and device too."""
        for are_alike, function in self._recent:
            if are_alike(*tensors) and (results := function(tensors)):
                return results
        return None

    def _run_after_search(self, tensors: Results) -> Results:
        kinds = tuple(map(_kind_of, tensors))
        numbers = [number for tensor in tensors for number in (*tensor.shape, *tensor.stride())]
        sizes = {f"size{at}": number for at, number in enumerate(numbers)}
        function = self._function_for(self._variants_for(kinds).variant_at(sizes), kinds)
        if are_alike := likeness_check(tensors, in_layout=False):
            self._recent = [(are_alike, function), *self._recent[: _RECENT - 1]]
        results = function(tensors)
        assert results is not None
        return results

    def _new_variants(self, kinds: tuple[_Kind, ...]) -> Variants[Writer]:
        def traced(sizes: Sizes) -> Writer:
            numbers = iter(sizes.values())

            def description(kind: _Kind) -> Description:
                dims, strides = (tuple(itertools.islice(numbers, kind.rank)) for _ in range(2))
                return Description(dims, strides, kind.dtype, kind.device, kind.past_alignment)

            return self._build([*map(description, kinds)])

        return Variants(traced)


def _kind_of(tensor: torch.Tensor) -> _Kind:
    address = tensor.data_ptr()
    return _Kind(tensor.ndim, tensor.dtype, tensor.device, address % FULL_ALIGNMENT, address != 0)


def _new_function(variant: Variant[Writer], kinds: Sequence[_Kind]) -> _Function:
    program = Program("tensors")
    sizes = {name: size_named(name) for name in variant.guards.values}
    in_turn = iter(sizes.values())
    for position, kind in enumerate(kinds):
        for numbers in ("{}.shape", "{}.stride()"):
            own = [*itertools.islice(in_turn, kind.rank)]
            program.unpack(own, Code(numbers, tensor_at(position)))
    program.define(SIZES, sizes)
    program.require(variant.guards)
    for position, kind in enumerate(kinds):
        is_other = "not {0} or {0} % {1} != {2}" if kind.has_memory else "{0}"
        operands = _address_at(position), FULL_ALIGNMENT, kind.past_alignment
        program.add("if {}: return None", Code(is_other, *operands))
    return program.returning(variant.built(program))


def add_plan(
    program: Program,
    plan: Plan[TensorAttributes],
    inputs: Sequence[TensorAttributes],
    outputs: Sequence[TensorAttributes],
) -> object:
    """It checks no buffer, since its sizes come from the tensors, and have passed the guards."""
    specs = plan.declared_with_sizes
    running.begin(program, plan.target)
    for position, tensor in enumerate(inputs):
        if spec := specs.get(tensor):
            read = "{}.item()" if spec.is_pass_by_value else "{}"
            program.define(buffer_of(spec.uid), Code(read, tensor_at(position)))
            program.define(address_of(spec.uid), _address_at(position))
    results = [specs[tensor] for tensor in outputs]
    for spec in results:
        new = running.new_buffer(spec.dims, spec.strides, spec.torch_type)
        program.assign(buffer_of(spec.uid), new)
    plan.workspace.add_steps(program, None)
    return [buffer_of(spec.uid) for spec in results]
