"""The small kernels around the backward pass, which both tiers launch."""
