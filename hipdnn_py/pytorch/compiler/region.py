"""A region as something to call. It is built when it first runs, for the layouts that it gets."""

import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from hipdnn_py.common.buffers import require_address
from hipdnn_py.dispatch.dispatcher import Choice
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes import Dims, Sizes, function_of
from hipdnn_py.ir.sizes.variants import SIZES_KEPT, Variants
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.pytorch.compiler.lowering import Lowering
from hipdnn_py.pytorch.compiler.nodes import example_of, shares_memory, source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import Part
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.pytorch.compiler.symbols import value_at, values_at
from hipdnn_py.runtime.allocating import AllocatingPlan
from hipdnn_py.runtime.pack import BoundBuffers

Run = Callable[[list[torch.Tensor]], list[torch.Tensor]]  # It empties the list that it gets.


class InputLayout(NamedTuple):
    """All that a build depends on of one input, beside the sizes."""

    order: tuple[int, ...] | None  # The rank of each stride. None if they are those of the trace.
    alignment: int
    is_copied: bool = False  # Into a dense tensor of that order, since it is not one.


Layouts = tuple[InputLayout, ...]


class Region:
    def __init__(self, part: Part, device: torch.device, selector: Selector) -> None:
        self.part, self._device, self._selector = part, device, selector
        self._runs: dict[Hashable, Run] = {}
        self._variants = functools.lru_cache(SIZES_KEPT)(self._new_variants)
        self.latest: tuple[Layouts, Flags, Sizes] | None = None  # What it was last prepared for.

    def __call__(self, values: tuple[int, ...], tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        """`values` are those of its symbols. It empties the list, so that it can free the inputs."""
        flags = Flags.now(self._device)
        key = (
            *values,
            flags,
            *[(t.shape, t.stride(), t.dtype, _place_of(t.data_ptr())) for t in tensors],
        )
        if (run := self._runs.get(key)) is None:
            if len(self._runs) >= SIZES_KEPT:
                self._runs.clear()
            sizes = dict(zip(self.part.symbols, values, strict=True))
            run = self._runs[key] = self._prepared(tensors, flags, sizes)
        return run(tensors)

    def _prepared(self, tensors: Sequence[torch.Tensor], flags: Flags, sizes: Sizes) -> Run:
        pairs = zip(self.part.inputs, tensors, strict=True)
        layouts = tuple(_layout_of(node, tensor, sizes) for node, tensor in pairs)
        self.latest = layouts, flags, sizes
        built = self.built(layouts, flags, sizes)
        if isinstance(built, Exception):
            return functools.partial(_run_in_pytorch, self.part, sizes)
        return built.at(sizes)

    def built(
        self, layouts: Layouts, flags: Flags, sizes: Sizes, selector: Selector | None = None
    ) -> "Built | Exception":
        return self._variants(layouts, flags, selector or self._selector)(sizes)

    def _new_variants(
        self, layouts: Layouts, flags: Flags, selector: Selector
    ) -> Callable[[Sizes], "Built | Exception"]:
        def build(sizes: Sizes) -> Built | Exception:
            try:
                return Built(self.part, self._device, layouts, flags, sizes, selector)
            except Exception as failure:  # No fault of ours may keep the model from running.
                message = f"hipdnn leaves {len(self.part.nodes)} ops to PyTorch: {failure!r:.500}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
                return failure

        if self.part.symbols:
            return Variants(build).at
        only = build({})  # Outside a trace, kernels may be made for the exact dims.
        return lambda _: only


def _place_of(address: int) -> int:
    """How far it lies past a full alignment, or -1 for a tensor that has no memory."""
    return address % FULL_ALIGNMENT if address else -1


def _layout_of(node: Node, tensor: torch.Tensor, sizes: Sizes) -> InputLayout:
    example, label = tensor_of(node), f"tensor {node.name!r} of the compiled graph"
    shape, strides = values_at(example.shape, sizes), tensor.stride()
    require(
        (tensor.shape, tensor.dtype, tensor.device) == (shape, example.dtype, example.device),
        f"{label} is {tensor.dtype} {list(tensor.shape)} on {tensor.device}; it was traced as "
        f"{example.dtype} {list(shape)} on {example.device}",
        ErrorCode.INVALID_VARIANT_PACK,
    )
    if tensor.numel():
        require_address(tensor, label)
    alignment = layout.largest_unit(tensor.data_ptr(), FULL_ALIGNMENT)
    if _address_alike(shape, strides, values_at(example.stride(), sizes)):
        return InputLayout(None, alignment)
    order = tuple(sorted(strides).index(stride) for stride in strides)
    if _address_alike(shape, strides, tuple(layout.packed_like(shape, order))):
        return InputLayout(order, alignment)
    return InputLayout(order, FULL_ALIGNMENT, is_copied=True)


def _address_alike(dims: Dims, strides: Dims, others: Dims) -> bool:
    return 0 in dims or layout.effective_strides(dims, strides) == layout.effective_strides(
        dims, others
    )


class _Update(NamedTuple):
    """Of an input that the model changes."""

    position: int
    old: TensorSpec
    new: TensorSpec


class Built:
    """A region's plan, for all the sizes that pass the guards of its trace."""

    def __init__(
        self,
        part: Part,
        device: torch.device,
        layouts: Layouts,
        flags: Flags,
        sizes: Sizes,
        selector: Selector,
    ) -> None:
        lowering = Lowering(device, sizes, flags)
        inputs = []
        for node, (order, alignment, _) in zip(part.inputs, layouts, strict=True):
            dims = lowering.example(tensor_of(node)).dims
            strides = None if order is None else tuple(layout.packed_like(dims, order))
            inputs.append(lowering.add_input(node, strides, alignment))
        outputs, updates, mutations = [], [], set(part.mutations)
        for node in part.nodes:
            if node in mutations:
                position, source = part.inputs.index(source_of(node)), node.args[1]
                old = inputs[position]
                assert old is not None and isinstance(source, Node)
                updates.append(
                    _Update(position, old, lowering.add_copy(source, old.strides, old.alignment))
                )
                continue
            lowering.add(node)
            if node in part.outputs:
                outputs.append(lowering.add_output(node, has_own_layout=part.outputs[node]))

        self.schedule = Schedule(lowering.finish(), fuses=selector.fuses)
        selector.check_support(self.schedule)
        self.choices: list[Choice] = selector.choose(self.schedule)

        in_place = [one for one in updates if self._can_overwrite(one, part, layouts, sizes)]
        steps, given = [choice.step for choice in self.choices], [one.new.uid for one in in_place]
        self._plan = AllocatingPlan(self.schedule, steps, given, device)
        self._places = [(at, spec.uid) for at, spec in enumerate(inputs) if spec]
        self._places += [(one.position, one.new.uid) for one in in_place]
        self._copied_back = [(one.position, one.new.uid) for one in updates if one not in in_place]
        self._host_scalars = [spec.uid for spec in inputs if spec and spec.is_pass_by_value]
        # These have rank 0, or repeat along an axis.
        shapes = (values_at(tensor_of(node).shape, sizes) for node in part.inputs)
        self._restrided_at = function_of(
            [
                (position, spec.dims, spec.strides)
                for position, (spec, shape) in enumerate(zip(inputs, shapes, strict=True))
                if spec and spec.dims != shape
            ]
        )
        self._copied = [(at, one.order) for at, one in enumerate(layouts) if one.is_copied]
        self._outputs = [
            (spec.uid, tensor_of(node).dim() == 0)
            for node, spec in zip(part.outputs, outputs, strict=True)
        ]
        self._empty_at = function_of([(s.uid, s.dims, s.torch_type) for s in outputs if s.is_empty])
        self._device = device

    def _can_overwrite(self, update: _Update, part: Part, layouts: Layouts, sizes: Sizes) -> bool:
        node = part.inputs[update.position]
        has_alias = any(shares_memory(node, other) for other in part.inputs if other is not node)
        if has_alias or layouts[update.position].is_copied:
            return False
        uids = update.old.uid, update.new.uid
        return self.schedule.why_not_overwritten(*uids, sizes, same_addresses=True) is None

    def at(self, sizes: Sizes) -> Run:
        run_steps = self._plan.at(sizes)
        restrided, empty = self._restrided_at(sizes), self._empty_at(sizes)

        def run(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
            changed = [(tensors[position], uid) for position, uid in self._copied_back]
            for position, order in self._copied:
                tensors[position] = dense_in_order(tensors[position], order)
            for position, dims, strides in restrided:
                tensors[position] = tensors[position].as_strided(dims, strides)
            buffers: BoundBuffers = {uid: tensors[position] for position, uid in self._places}
            tensors.clear()
            for uid in self._host_scalars:
                buffers[uid] = buffers[uid].item()
            for uid, dims, dtype in empty:
                buffers[uid] = torch.empty(dims, dtype=dtype, device=self._device)
            run_steps(buffers)
            for destination, uid in changed:
                destination.copy_(buffers[uid].view(destination.shape))
            return [
                buffers[uid].view(()).detach() if has_rank_0 else buffers[uid]
                for uid, has_rank_0 in self._outputs
            ]

        return run


def dense_in_order(tensor: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    """With axes that rank as in the strides `order`. It is copied only if it must be."""
    strides = tuple(layout.packed_like(tensor.shape, order))
    if _address_alike(tensor.shape, tensor.stride(), strides):
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def _run_in_pytorch(part: Part, sizes: Sizes, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    results: dict[Node, Any] = {}
    changed = {source_of(node) for node in part.mutations}
    for node, tensor in zip(part.inputs, tensors, strict=True):
        expected = values_at(tensor_of(node).stride(), sizes)
        is_kept = node in changed or _address_alike(tensor.shape, tensor.stride(), expected)
        results[node] = tensor if is_kept else dense_in_order(tensor, expected)
    tensors.clear()

    def result_of(node: Node) -> Any:
        if isinstance(number := example_of(node), torch.SymInt):
            return value_at(number, sizes)
        if node not in results:
            arguments, options = map_arg((node.args, node.kwargs), result_of)
            assert callable(node.target)
            results[node] = node.target(*arguments, **options)
        return results[node]

    for node in part.nodes:
        result_of(node)
    return [results[node] for node in part.outputs]
