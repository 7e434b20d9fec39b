"""One kernel to compile, as data that another process can take too."""

import importlib
import io
import pickle
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import attrs
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime import JITFunction

from hipdnn_triton.runtime import triton_internals
from hipdnn_triton.runtime.arguments import Nested, leaves, map_leaves

_DEFAULT_OPTIONS = {
    "enable_fp_fusion": True,  # Triton 3.10 drops it as the default.
    "sanitize_overflow": False,  # Else it writes a check for each integer op, only to delete it.
}
_TYPE_NAMES = {value: name for name, value in vars(tl).items() if type(value) is tl.dtype}


@attrs.frozen
class Specialization:
    """All that the compiler learns of one argument."""

    type: str
    multiple_of: int = 1
    constant: object = None


class Job(NamedTuple):
    kernel: JITFunction
    arguments: tuple[Nested[Specialization], ...]
    options: tuple[tuple[str, int], ...]
    arch: str

    def source(self) -> ASTSource:
        types = [map_leaves(_type_name, argument) for argument in self.arguments]
        by_path: dict[tuple[int, ...], Specialization] = dict(leaves(self.arguments))
        return triton_internals.source_class(self.kernel)(
            self.kernel,
            signature=dict(zip(self.kernel.arg_names, types, strict=True)),
            constexprs={
                path: leaf.constant for path, leaf in by_path.items() if leaf.type == "constexpr"
            },
            attrs={
                path: [["tt.divisibility", leaf.multiple_of]]
                for path, leaf in by_path.items()
                if leaf.multiple_of > 1
            },
        )

    def compile(self, source: ASTSource) -> CompiledKernel:
        """It reads Triton's cache on disk, or else adds to it."""
        options = _DEFAULT_OPTIONS | dict(self.options)
        return triton.compile(source, target=_gpu_target(self.arch), options=options)

    def pickled(self) -> bytes:
        _Pickler(file := io.BytesIO()).dump(self)
        return file.getvalue()


def _type_name(leaf: Specialization) -> str:
    return leaf.type


def _gpu_target(arch: str) -> GPUTarget:
    if arch.startswith("sm_"):
        return GPUTarget("cuda", int(arch.removeprefix("sm_")), warp_size=32)
    return GPUTarget("hip", arch, warp_size=64 if arch.startswith("gfx9") else 32)


class _Pickler(pickle.Pickler):
    """Triton's own objects go by their names, and a generated function by its source."""

    def reducer_override(self, value: object) -> tuple[Callable[..., object], tuple[object, ...]]:
        match value:
            case JITFunction():
                name = f"{value.fn.__module__}:{value.fn.__qualname__}"
                return getattr(value, "recipe", (pkgutil.resolve_name, (name,)))
            case ModuleType():
                return importlib.import_module, (value.__name__,)
            case tl.dtype():
                return getattr, (tl, _TYPE_NAMES[value])
            case tl.constexpr():
                return tl.constexpr, (value.value,)
        return NotImplemented
