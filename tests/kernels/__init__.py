"""The results of every backend's kernels, against independent oracles."""
