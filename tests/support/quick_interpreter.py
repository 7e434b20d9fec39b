"""Spares Triton's interpreter work that it repeats. No result changes."""

import contextlib
from unittest import mock

import numpy


@contextlib.contextmanager
def quick_interpreter():
    import triton.language as tl
    from triton.runtime import interpreter

    from hipdnn_triton.attention.mask_words import either

    patching_call, patched_modules = interpreter.InterpretedFunction.__call__, set()

    def call(self, *args, **kwargs):
        """It would patch Triton's language again in every nested call: most of its time."""
        if self.fn.__module__ in patched_modules:
            return self.rewrite()(*args, **kwargs)
        patched_modules.add(self.fn.__module__)
        return patching_call(self, *args, **kwargs)

    def reduce(self, inputs, usual=interpreter.ReduceOps.generic_reduce):
        """It would call the sorting's bitwise or once for each score."""
        if self.combine_fn.__name__ != either.__name__:
            return usual(self, inputs)
        (bits,) = inputs
        found = numpy.bitwise_or.reduce(bits.handle.data, self.axis, keepdims=self.keep_dims)
        return self.to_tensor(found, bits.dtype)

    numpy_type = _remembered(interpreter._get_np_dtype, lambda dtype: dtype.scalar.name)
    block_type = _remembered(
        tl.block_type.with_element_ty, lambda block, element: (block.shape, element.name)
    )
    with (
        mock.patch.object(interpreter.InterpretedFunction, "__call__", call),
        mock.patch.object(interpreter.ReduceOps, "generic_reduce", reduce),
        mock.patch.object(interpreter, "_get_np_dtype", numpy_type),
        mock.patch.object(tl.block_type, "with_element_ty", block_type),
    ):
        yield


def _remembered(function, key_of):
    """Like `functools.cache`, which Triton's types cannot be keys of."""
    results = {}

    def remembering(*arguments):
        key = key_of(*arguments)
        if key not in results:
            results[key] = function(*arguments)
        return results[key]

    return remembering
