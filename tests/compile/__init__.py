"""Compiling for GPUs that need not be there."""
