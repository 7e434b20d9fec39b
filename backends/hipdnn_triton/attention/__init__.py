"""Attention kernels. The modules here serve both passes and both tiers.

The names are FlashAttention's. S = Q K^T holds the *scores*. Scaled, modified and masked, they are
the *logits*. P is their softmax, and O = P V. The backward pass computes dP = dO V^T and
dS = P * (dP - delta), where delta is each row's sum of dO * O.
"""
