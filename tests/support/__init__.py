"""Oracles, harnesses and inputs that several folders of tests share."""
