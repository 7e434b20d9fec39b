"""What each pointwise mode computes from one element of its operands, and its derivatives."""
