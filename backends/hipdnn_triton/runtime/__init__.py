"""Compiling, loading and launching kernels, and what differs between versions of Triton."""
