"""Gather, scatter-add and writing at indices, whose addresses depend on the values of a tensor."""
