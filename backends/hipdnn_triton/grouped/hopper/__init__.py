"""The persistent TMA grouped matmul for sm_90, in Gluon."""
