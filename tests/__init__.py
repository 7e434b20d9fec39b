"""The tests. docs/architecture.md says how they are laid out and run."""
