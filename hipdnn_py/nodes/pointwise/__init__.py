"""Elementwise ops, alone or as a score modifier."""
