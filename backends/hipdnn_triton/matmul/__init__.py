"""Matmul, with generated prologues and epilogues."""
