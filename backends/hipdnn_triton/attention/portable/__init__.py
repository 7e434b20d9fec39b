"""Attention in plain Triton: any GPU, float type, strides and alignment."""
