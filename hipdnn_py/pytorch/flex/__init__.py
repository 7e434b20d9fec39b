"""FlexAttention's interface on our kernels."""
