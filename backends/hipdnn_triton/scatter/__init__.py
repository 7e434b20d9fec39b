"""Gather and scatter-add, whose addresses depend on the values of a tensor."""
