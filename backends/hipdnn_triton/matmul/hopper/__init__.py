"""The persistent TMA matmul for sm_90, in Gluon."""
