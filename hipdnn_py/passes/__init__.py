"""Functions from IR to IR, and from IR to a schedule of kernels."""
