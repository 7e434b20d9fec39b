"""Saved graphs. docs/saving.md describes the format."""
