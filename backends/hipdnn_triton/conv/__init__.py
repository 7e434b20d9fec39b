"""Convolution as an implicit matmul."""
