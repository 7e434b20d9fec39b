"""Matmul, with generated prologues and epilogues. Most of the machinery is in `gemm/`."""
