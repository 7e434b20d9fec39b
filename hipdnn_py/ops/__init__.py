"""The ops: their attributes, rules and inference."""
