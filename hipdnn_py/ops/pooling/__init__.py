"""Pooling: `window.py` has the arithmetic, and the other files the nodes."""
