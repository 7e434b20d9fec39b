"""The tests. CONTRIBUTING.md says how they are laid out and run."""
