"""The norms, a file for each. `formulas.py` and `base.py` hold what they share."""
