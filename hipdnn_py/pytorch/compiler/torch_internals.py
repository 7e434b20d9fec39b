"""The private names of PyTorch's compiler that the backend uses. They take seconds to import."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import sympy
import torch
from torch._decomp import get_decompositions
from torch._dynamo.backends import common, registry
from torch._functorch import config, partitioners
from torch._functorch._aot_autograd import autograd_cache as aot_cache
from torch._functorch._aot_autograd import schemas
from torch._inductor import codecache
from torch._inductor import config as inductor_config
from torch._inductor.output_code import OutputCode as OutputCode
from torch._inductor.runtime.cache_dir_utils import cache_dir
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
from torch.fx import GraphModule, Node
from torch.utils import _pytree
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from hipdnn_py.common.torch_internals import is_transformed

Overload = torch._ops.OpOverload
CacheableCompiler = schemas.SerializableAOTDispatchCompiler
NotCacheable = aot_cache.BypassAOTAutogradCache
aot_autograd = common.aot_autograd
decompositions_of = get_decompositions
leaves = _pytree.tree_leaves
outside_the_tracer = unset_fake_temporarily
pytorchs_attention = torch._C._nn.scaled_dot_product_attention  # The public name may be patched.
register_backend = registry.register_backend
# A checkpoint draws its random numbers through one of these. The second is for GPUs.
checkpoint_rng_ops = (
    torch._prims.rng_prims.run_with_rng_state,
    torch._prims.rng_prims.graphsafe_run_with_rng_state,
)

Boxed = Callable[[list[object]], object]

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


# Tracing


def min_cut_partition(
    joint: GraphModule, *others: Any, **options: Any
) -> tuple[GraphModule, GraphModule]:
    """It saves no view, since only a whole tensor can have a layout of our choice."""
    with config.patch(recompute_views=True):
        return partitioners.min_cut_rematerialization_partition(joint, *others, **options)


def formula_of(number: torch.SymInt) -> sympy.Expr:
    return number.node.expr


def is_mutating(op: Overload) -> bool:
    return op._schema.is_mutable


def has_hint(number: int | torch.SymInt) -> bool:
    """One that depends on the data has no value in the tracer's example."""
    return isinstance(number, int) or number.node.hint is not None


def may_change_a_tensor(node: Node) -> bool:
    """For a call in Dynamo's graph. One that works in place returns that tensor, or nothing."""
    example = node.meta.get("example_value")
    if example is None or isinstance(node.target, torch._ops.HigherOrderOperator):
        return True
    return isinstance(example, torch.Tensor) and example._version > 0


def is_traced_plainly(*tensors: torch.Tensor | None) -> bool:
    """Whether no subclass, such as DTensor, and no transform of `torch.func` sees the ops."""
    return not is_transformed() and not any(map(is_traceable_wrapper_subclass, tensors))


@contextlib.contextmanager
def composites_replaced(stand_ins: Mapping[Overload, Callable[..., object]]) -> Iterator[None]:
    """A tracer then calls each stand-in, and PyTorch's own op if that returns None.

    Only tracers use this table, and Dynamo lets one thread compile at a time.
    """
    earlier = {op: dict(op.py_kernels) for op in stand_ins}

    def call(op: Overload, *arguments: object, **options: object) -> object:
        result = stand_ins[op](*arguments, **options)
        usual = earlier[op].get(_COMPOSITE) or functools.partial(op._op_dk, _COMPOSITE)
        return usual(*arguments, **options) if result is None else result

    def install(
        op: Overload, kernels: Mapping[torch._C.DispatchKey, Callable[..., object]]
    ) -> None:
        op.py_kernels.clear()
        op.py_kernels.update(kernels)
        op._dispatch_cache.clear()

    try:
        for op in stand_ins:
            install(op, {**earlier[op], _COMPOSITE: functools.partial(call, op)})
        yield
    finally:
        for op in stand_ins:
            install(op, earlier[op])


def boxed(function: Boxed) -> Boxed:
    """AOTAutograd then passes its arguments as one list, and keeps no other hold on them."""

    def call(arguments: list[object]) -> object:
        return function(arguments)

    vars(call)["_boxed_call"] = True
    return call


# The cache on disk


def cache_folder() -> Path | None:
    """None if the user has turned PyTorch's caches off."""
    return None if inductor_config.force_disable_caches else Path(cache_dir())


def namespace_of(target: object) -> str | None:
    """Such as "aten". None for a function that is no op."""
    if isinstance(target, torch._ops.OpOverloadPacket):
        return target._qualified_op_name.partition("::")[0]
    return target.namespace if isinstance(target, Overload) else None


@contextlib.contextmanager
def autograd_cache(tag: str, our_calls: Sequence[Callable[..., object]]) -> Iterator[None]:
    """The `tag` enters the key. An entry is written once the backward graph has its program."""
    tag = f"{torch.compiler.config.cache_key_tag} {tag}"
    cacheable = {f"{call.__module__}.{call.__name__}": "" for call in our_calls}
    cacheable |= inductor_config.unsafe_marked_cacheable_functions
    with (
        torch.compiler.config.patch(cache_key_tag=tag),  # type: ignore[attr-defined]
        inductor_config.patch(unsafe_marked_cacheable_functions=cacheable),
        config.patch(bundled_autograd_cache=True, force_non_lazy_backward_lowering=True),
        # For Inductor's sake, the key would hash all of Triton and import its code generators.
        # That takes about a second, and an aten graph depends on neither.
        mock.patch.object(codecache.CacheBase, "get_system", staticmethod(lambda: {"hash": "any"})),
        mock.patch.object(codecache, "init_backend_registration", lambda: None),
    ):
        yield


def maker_of_examples() -> Callable[[torch.Tensor, torch.device], torch.Tensor]:
    """From a tensor on the meta device to a tracer's example, which seems to be on another."""
    return functools.partial(FakeTensor, FakeTensorMode())


# CUDA graphs


def first_node_that_cannot_be_captured(module: GraphModule) -> Node | None:
    from torch._inductor.utils import get_first_incompatible_cudagraph_node

    node: Node | None = get_first_incompatible_cudagraph_node(module)
    return node


def in_cuda_graph_trees(
    function: Boxed,
    module: GraphModule,
    inputs: list[object],
    direction: str,
    gpu: int,
    changed_inputs: Sequence[int],
) -> Boxed:
    """Parameters and saved tensors keep their addresses. A replay first copies other inputs."""
    from torch._dynamo.backends.cudagraphs import get_stack_traces
    from torch._inductor import cudagraph_trees, cudagraph_utils, utils

    if direction == "backward":
        static = list(range(utils.count_tangents(module)))
    else:
        metadata = torch._guards.TracingContext.get().fw_metadata
        static = metadata.static_input_indices if metadata else []
    replaying: Boxed = cudagraph_trees.cudagraphify_impl(
        function,
        inputs,
        static,
        device_index=gpu,
        is_backward=direction == "backward",
        is_inference=direction == "inference",
        stack_traces=get_stack_traces(module),
        placeholders=tuple(cudagraph_utils.get_placeholder_info(module.graph)),
        mutated_input_idxs=tuple(changed_inputs),
    )
    return replaying


def outside_cuda_graph_trees(backward: Boxed, gpu: int) -> Boxed:
    """The trees must still learn that the step of their forward graph has ended."""
    from torch._inductor import cudagraph_trees

    def run(arguments: list[object]) -> object:
        cudagraph_trees.get_manager(gpu).set_to_running_backward()
        return backward(arguments)

    return run
