"""The benchmark of the ops that are bound by memory."""
