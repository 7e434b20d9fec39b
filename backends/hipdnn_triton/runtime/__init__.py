"""Compiling, loading and launching kernels, and what differs between versions of Triton."""

from hipdnn_triton.runtime import quick_start

quick_start.install()
