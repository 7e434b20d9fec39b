"""Scalar programs: the pointwise work of maps, prologues, epilogues and score modifiers."""
