"""Graphs and tensors: building, executing, saving, drawing and tuning."""
