"""The grouped matmul of a mixture of experts. It shares the machinery in `gemm/`."""
