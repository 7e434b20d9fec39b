"""Attention in Gluon for sm_90: TMA loads, warp specialization and asynchronous MMA."""
