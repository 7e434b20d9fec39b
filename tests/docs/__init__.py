"""The samples and the docs' examples."""
