"""Attention kernels. The modules here are shared by both passes and both tiers."""
