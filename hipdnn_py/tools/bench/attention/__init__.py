"""Attention's workloads, and each contender's way to run them."""
