"""The IR and the passes over it."""
