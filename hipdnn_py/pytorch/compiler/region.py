"""A region as something to call. It is built when it first runs, for the layouts that it gets."""

import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from hipdnn_py.common.torch_internals import likeness_check
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.variants import SIZES_KEPT, Variants
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_py.pytorch.compiler.build_cache import BuildCache
from hipdnn_py.pytorch.compiler.input_layouts import Layouts, dense_in_order, has_strides, layout_of
from hipdnn_py.pytorch.compiler.nodes import example_of, source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import Part
from hipdnn_py.pytorch.compiler.region_build import build_region
from hipdnn_py.pytorch.compiler.region_plan import RegionPlan, Run
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.pytorch.compiler.symbols import value_at, values_at

_address = torch.Tensor.data_ptr


class _Recent(NamedTuple):
    """A call that came twice in a row. One quick check then stands for hundreds of layouts."""

    situation: Hashable  # The sizes, flags and alignments, which `are_alike` does not see.
    are_alike: Callable[..., bool]
    run: Run


class Region:
    def __init__(
        self, part: Part, device: torch.device, selector: Selector, cache: BuildCache | None
    ) -> None:
        self.part, self._device, self._selector, self._cache = part, device, selector, cache
        self._runs: dict[Hashable, Run] = {}
        self._last_run: Run | None = None
        self._recent: _Recent | None = None
        self._variants = functools.lru_cache(SIZES_KEPT)(self._new_variants)
        self.latest: tuple[Layouts, Flags, Sizes] | None = None  # What it was last prepared for.

    def __call__(self, values: tuple[int, ...], tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        """`values` are those of its symbols. It empties the list, so that inputs can be freed."""
        flags = Flags.now(self._device)
        # How far each lies past a full alignment, or -1 for a tensor that has no memory.
        places = [address % FULL_ALIGNMENT if address else -1 for address in map(_address, tensors)]
        situation, recent = (values, flags, *places), self._recent
        if recent and recent.situation == situation and recent.are_alike(*tensors):
            return recent.run(tensors)

        key = situation, *[(t.shape, t.stride(), t.dtype) for t in tensors]
        if (run := self._runs.get(key)) is None:
            if len(self._runs) >= SIZES_KEPT:
                self._runs.clear()
            sizes = dict(zip(self.part.symbols, values, strict=True))
            run = self._runs[key] = self._prepared(tensors, flags, sizes)
        elif run is self._last_run and (are_alike := likeness_check(tensors)):
            self._recent = _Recent(situation, are_alike, run)
        self._last_run = run
        return run(tensors)

    def _prepared(self, tensors: Sequence[torch.Tensor], flags: Flags, sizes: Sizes) -> Run:
        pairs = list(zip(self.part.inputs, tensors, strict=True))
        for node, tensor in pairs:
            if not _is_as_traced(node, tensor, sizes):
                cause = f"{node.name} has other dims or another type than PyTorch traced"
                _warn_of_fallback(self.part, cause)
                return functools.partial(_run_in_pytorch, self.part, sizes)
        layouts = tuple(layout_of(node, tensor, sizes) for node, tensor in pairs)
        self.latest = layouts, flags, sizes
        built = self.built(layouts, flags, sizes)
        if isinstance(built, Exception):
            return functools.partial(_run_in_pytorch, self.part, sizes)
        return built.at(sizes)

    def built(
        self, layouts: Layouts, flags: Flags, sizes: Sizes, selector: Selector | None = None
    ) -> RegionPlan | Exception:
        return self._variants(layouts, flags, selector or self._selector)(sizes)

    def _new_variants(
        self, layouts: Layouts, flags: Flags, selector: Selector
    ) -> Callable[[Sizes], RegionPlan | Exception]:
        def build(sizes: Sizes) -> RegionPlan | Exception:
            try:
                return self._new_plan(layouts, flags, sizes, selector)
            except Exception as failure:  # No fault of ours may keep the model from running.
                _warn_of_fallback(self.part, repr(failure))
                return failure

        if self.part.symbols:
            return Variants(build).at
        only = build({})  # Outside a trace, kernels may be made for the exact dims.
        return lambda _: only

    def _new_plan(
        self, layouts: Layouts, flags: Flags, sizes: Sizes, selector: Selector
    ) -> RegionPlan:
        part, device = self.part, self._device
        build = functools.partial(build_region, part, device, layouts, flags, sizes, selector)
        cache = self._cache if selector is self._selector else None
        built = cache.region(part, layouts, flags, build) if cache else build()
        return RegionPlan(part, layouts, sizes, built, selector.dispatcher.target)


def _warn_of_fallback(part: Part, cause: str) -> None:
    warnings.warn(
        f"hipdnn leaves {len(part.nodes)} ops to PyTorch: {cause:.500}", RuntimeWarning, 3
    )


def _is_as_traced(node: Node, tensor: torch.Tensor, sizes: Sizes) -> bool:
    """An op of PyTorch's, or a custom one, may describe its result wrongly."""
    example = tensor_of(node)
    traced = values_at(example.shape, sizes), example.dtype, example.device
    return (tensor.shape, tensor.dtype, tensor.device) == traced


def _run_in_pytorch(part: Part, sizes: Sizes, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    results: dict[Node, Any] = {}
    changed = {source_of(node) for node in part.mutations}
    for node, tensor in zip(part.inputs, tensors, strict=True):
        expected = values_at(tensor_of(node).stride(), sizes)
        is_kept = node in changed or has_strides(tensor, expected)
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
