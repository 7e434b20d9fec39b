"""Decoding on Hopper, where TMA keeps far more of K and V on their way than threads can."""
