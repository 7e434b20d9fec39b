"""Compiling, loading and launching kernels, and what differs between versions of Triton."""

import triton

from hipdnn_triton.runtime import warming

if not triton.knobs.runtime.interpret:
    warming.hashing()
