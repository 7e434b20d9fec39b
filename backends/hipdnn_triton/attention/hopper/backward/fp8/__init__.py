"""The Hopper backward kernel for FP8, in which rows are always keys.

It multiplies S and dP in FP8. For the three gradients it reads *wide* copies of Q, K and dO, which
`widening.py` explains.
"""
