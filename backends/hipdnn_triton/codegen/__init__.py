"""Turning chains into small Triton functions, which the kernels call.

`writer.py` writes a chain's arithmetic. `chains.py` and `score_hooks.py` add the loads and stores,
which depend on how a kernel describes its tile.
"""
