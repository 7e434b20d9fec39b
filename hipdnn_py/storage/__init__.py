"""Saved graphs. docs/guides/saving.md describes the format."""
