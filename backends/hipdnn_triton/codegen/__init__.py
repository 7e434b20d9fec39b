"""Turning scalar programs into small Triton functions, which the kernels call."""
