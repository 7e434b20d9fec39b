"""The consumer warpgroups of the forward kernel, in a file for each schedule."""
