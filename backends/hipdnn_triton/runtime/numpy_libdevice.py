"""What we use of the GPU's math library, for Triton's interpreter, which has none."""

from collections.abc import Callable

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle


def _elementwise(function: np.ufunc) -> Callable[..., tl.tensor]:
    def apply(*operands: tl.tensor) -> tl.tensor:
        like = tl.broadcast(operands[0], operands[-1])[0]
        result = function(*(operand.handle.data for operand in operands))
        return tl.tensor(TensorHandle(result, like.dtype), like.type)

    return apply


exp = _elementwise(np.exp)
expm1 = _elementwise(np.expm1)
fmod = _elementwise(np.fmod)
log1p = _elementwise(np.log1p)
pow = _elementwise(np.power)
tanh = _elementwise(np.tanh)
