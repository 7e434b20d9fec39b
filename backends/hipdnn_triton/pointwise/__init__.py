"""Kernels that are bound by memory: pointwise chains, reductions and quantization."""
