"""Compiling, loading and launching kernels, and what differs between versions of Triton."""

import triton

from hipdnn_triton.runtime import own_hash, warming

if not triton.knobs.runtime.interpret:
    own_hash.keep_on_disk()
    warming.hashing()
