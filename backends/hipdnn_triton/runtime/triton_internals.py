"""The private names of Triton that compiling and launching use. Look here first after a release.

`launcher.py` also knows the order of the C launcher's arguments. The interpreter and Gluon are
imported only where they are needed, so their private names are in `interpreter.py` and in
`common/hopper/compat.py`.
"""

import ast
import contextlib
import copy
import functools
import inspect
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.language as tl
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource, CompiledKernel, code_generator
from triton.runtime import JITFunction, jit

from hipdnn_triton.runtime.arguments import Descriptor, leaves

variables_that_change_code = get_cache_invalidating_env_vars
RELEASE = tuple(int(number) for number in triton.__version__.split(".")[:2])
# Where the compiler sees no contiguous axis in a tile's addresses, its threads lie along this one.
THREADS_AXIS = 1 if RELEASE >= (3, 8) else 0
_FUNCTIONS_KEPT = 512


# Compiling


def _hash_callees_first() -> None:
    """Triton 3.6's key for a kernel depends on which of its callees were hashed before.

    A process that compiles in another order would then miss the cache on disk.
    """
    update_hash = jit.DependenciesFinder._update_hash

    def after_hashing(finder: jit.DependenciesFinder, callee: JITFunction) -> None:
        callee.cache_key  # noqa: B018
        update_hash(finder, callee)

    jit.DependenciesFinder._update_hash = after_hashing


def _leave_warning_filters_alone() -> None:
    """Triton 3.6 sets and restores the process's filters at every node of a kernel's syntax tree.

    That is slow, and from our threads it could undo a change that the user's thread makes. Later
    releases do without it.
    """
    unchanged = {"catch_warnings": contextlib.nullcontext, "simplefilter": lambda *_: None}
    code_generator.warnings = SimpleNamespace(**vars(warnings) | unchanged)


def _parse_each_source_once() -> None:
    """Triton would parse a function again for each set of types that it is called with.

    Kernels compile in threads, and two calls of Python 3.11's `ast.parse` share a counter. If the
    garbage collector lets one run in the middle of another, that one raises `SystemError`.
    """
    lock = threading.RLock()
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )

    @functools.lru_cache(_FUNCTIONS_KEPT)
    def tree_of(source: str) -> ast.Module:
        with lock:
            return ast.parse(source)

    jit.JITCallable.parse = lambda function: tree_of(function.src)


def _name_tuple_types_late() -> None:
    """Triton 3.6 spells out a tuple's whole type each time that it sets one member.

    Our kernels pass large nested records, and only an error message reads that name.
    """

    def initialize(kind: tl.tuple_type, types: list[object], fields: Sequence[str] = ()) -> None:
        kind.types, kind.fields = types, fields or [""] * len(types)

    def name(kind: tl.tuple_type) -> str:
        return f"[{','.join(map('{}:{}'.format, kind.fields, kind.types))}]"

    tl.tuple_type.__init__, tl.tuple_type.name = initialize, property(name)


def _read_each_signature_once() -> None:
    """Triton 3.6 inspects a builtin at every call, to see if it takes the compiler's state."""
    of_function = functools.lru_cache(_FUNCTIONS_KEPT)(inspect.signature)

    def signature(builtin: Callable[..., object]) -> inspect.Signature:
        return of_function(getattr(builtin, "__func__", builtin))

    code_generator.inspect = SimpleNamespace(**vars(inspect) | {"signature": signature})


if RELEASE < (3, 8):
    _read_each_signature_once()
    _name_tuple_types_late()
    _hash_callees_first()
    _leave_warning_filters_alone()
_parse_each_source_once()


def change_ptx(changed: Callable[[str], str]) -> None:
    """Has the PTX of every kernel pass through this function, on its way to the assembler."""
    make_ptx = CUDABackend.make_ptx
    CUDABackend.make_ptx = lambda *arguments: changed(make_ptx(*arguments))


def source_class(kernel: JITFunction) -> type[ASTSource]:
    if not kernel.is_gluon():
        return ASTSource
    from triton.experimental.gluon._runtime import GluonASTSource

    return GluonASTSource


@tl.core.builtin
def compiles_for(prefix: str, _semantic: Any = None) -> tl.constexpr:
    """For kernels, as in "sm" or "sm90". Triton's own test asks the GPU, which may be absent."""
    return tl.constexpr(_semantic.builder.options.arch.startswith(getattr(prefix, "value", prefix)))


def placeholder(dtype: torch.dtype) -> jit.MockTensor:
    """Stands in for a tensor whose address is not known yet."""
    return jit.MockTensor(dtype)


def pointer_type_name(dtype: torch.dtype) -> str:
    """As a kernel's signature spells it, such as "*bf16"."""
    return jit.mangle_type(placeholder(dtype))


def descriptor_type_name(descriptor: Descriptor) -> str:
    return jit.mangle_type(descriptor.template)


# Launching


def loaded_copy(kernel: CompiledKernel) -> CompiledKernel:
    """A copy that is loaded on the current GPU, and takes its arguments flat, with no constants."""
    loaded = copy.copy(kernel)
    loaded.src = _flat_source(kernel.src)
    loaded._init_handles()
    loaded.asm = loaded.kernel = None  # The driver has the code now.
    return loaded


def build_launcher(source: ASTSource) -> None:
    """Triton 3.6 runs the C compiler for each signature. Loading then finds its result on disk.

    The C source does not depend on the compiled kernel, so this can run beside the compiler.
    """
    flat = _flat_source(source)
    descriptors = [kind for kind in flat.signature.values() if kind.startswith("tensordesc")]
    # The launcher copies these fields, but its C source does not depend on them.
    needs = "global_scratch_size global_scratch_align profile_scratch_size profile_scratch_align"
    unread = dict.fromkeys([*needs.split(), "launch_cooperative_grid", "launch_pdl"])
    metadata = SimpleNamespace(tensordesc_meta=descriptors, **unread)
    triton.runtime.driver.active.launcher_cls(flat, metadata)


def _flat_source(source: ASTSource) -> SimpleNamespace:
    """Parsing nested tuples and constants would be most of a launch's time."""
    types = [kind for _, kind in leaves(tuple(source.signature.values()))]
    return SimpleNamespace(signature=dict(enumerate(kind for kind in types if kind != "constexpr")))


def needs_wrapper(kernel: CompiledKernel) -> bool:
    """Whether its launches need memory or arguments that only Triton's own Python gives them."""
    needs = "global_scratch_size", "profile_scratch_size", "instrumentation_mode"
    return any(getattr(kernel.metadata, need, None) for need in needs)


def c_launcher(kernel: CompiledKernel) -> Callable[..., None]:
    """If the kernel takes descriptors, Triton hides the C function in a closure."""
    launch = kernel.run.launch
    has_descriptors = inspect.isfunction(launch)
    return inspect.getclosurevars(launch).nonlocals["launcher"] if has_descriptors else launch


def placed(
    descriptor: Descriptor, address: object, shape: Sequence[int], strides: Sequence[int]
) -> SimpleNamespace:
    """What Triton's encoder reads of a descriptor."""
    base = SimpleNamespace(data_ptr=lambda: address)
    return SimpleNamespace(
        **vars(descriptor.template) | {"base": base, "shape": shape, "strides": strides}
    )


def tensor_map_encoder(
    shared_layout: Mapping[str, Any],
) -> tuple[Callable[..., object], tuple[object, ...], int]:
    """What makes a `CUtensorMap`, and two of its arguments. It needs a CUDA context.

    It takes an address, the members of the tuple, the dims, the strides, and then the integer.
    """
    utilities, zero_padding = triton.runtime.driver.active.utils, 0
    fill = getattr(utilities, "fill_tma_descriptor_tiled", None) or utilities.fill_tma_descriptor
    box, item_bytes, item_type, swizzle = tensor_map_format(shared_layout)
    return fill, (swizzle, item_bytes, item_type, box), zero_padding


def tensor_map_format(shared_layout: Mapping[str, Any]) -> tuple[tuple[int, ...], int, int, int]:
    """The box, an element's bytes and type, and the swizzle, as the driver takes them."""
    from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST

    element = shared_layout["elem_size"], TMA_DTYPE_DEVICE_TO_HOST[shared_layout["elem_type"]]
    return tuple(shared_layout["block_size"]), *element, shared_layout["swizzle"]
