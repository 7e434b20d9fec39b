"""The batch-invariant tier: the portable kernels, with one order for every sum.

A float sum depends on its order. The other tiers choose that order for speed, from all the sizes.
Here it follows from the length of the sum alone, so a row gets the same bits in any batch.
"""
