"""Attention in Gluon for sm_90: TMA loads, warp specialization and asynchronous wgmma.

docs/internals/hopper_attention.md walks through the forward kernel.
"""
