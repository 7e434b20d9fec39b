"""From generated source to a Triton function, which is freed when nothing uses it any more."""

import hashlib
import itertools
import linecache
import threading
import weakref
from collections.abc import Callable, Mapping

import triton
from triton.runtime import KernelInterface, jit

from hipdnn_triton.runtime.compat import INTERPRETED

# Equal source must give the same object, since compiled kernels are looked up by it.
_FUNCTIONS: "weakref.WeakValueDictionary[str, KernelInterface]" = weakref.WeakValueDictionary()
_LOCK = threading.Lock()
_FILE_NUMBERS = itertools.count()


def function(definition: str, scope: Mapping[str, object]) -> KernelInterface:
    """`definition` is all that follows the function's name, and `scope` has the names it uses."""
    # Triton tells functions apart by name, so different code must never share one.
    name = f"pointwise_{hashlib.sha256(definition.encode()).hexdigest()[:24]}"
    with _LOCK:
        found = _FUNCTIONS.get(name)
        if found is None:
            found = _FUNCTIONS[name] = _defined(name, f"def {name}{definition}", scope)
            found.recipe = function, (definition, scope)  # How another process makes it.
    return found


def _defined(name: str, source: str, scope: Mapping[str, object]) -> KernelInterface:
    # Triton reads the source back through `linecache`.
    file_name = f"<generated {next(_FILE_NUMBERS)}>"
    linecache.cache[file_name] = (len(source), None, source.splitlines(keepends=True), file_name)
    namespace = {"__name__": __name__, **scope}
    exec(compile(source, file_name, "exec"), namespace)
    result = triton.jit(namespace[name])
    result.generated = source
    _unregister(name)
    weakref.finalize(result, _forget, result.fn)
    return result


def _unregister(name: str) -> None:
    """Triton 3.8 keeps every function in a table, which only its `preload` reads."""
    getattr(jit, "_triton_jit_function_registry", {}).pop(f"{__name__}:{name}", None)


def _forget(plain: Callable[..., object]) -> None:
    linecache.cache.pop(plain.__code__.co_filename, None)
    if INTERPRETED:  # At the first call it keeps a rewritten copy, and registers one more.
        triton.runtime.interpreter.InterpretedFunction.rewritten_fn.pop(plain, None)
        _unregister(plain.__name__)
