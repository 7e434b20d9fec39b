"""The forward pass for few queries, where reading K and V is all the work."""
