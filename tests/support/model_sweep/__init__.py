"""Compares a tiny model of each type in Transformers on our attention and on `eager`."""
