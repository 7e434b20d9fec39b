"""The results of attention, on every tier."""
