"""Choosing what runs each node: kernel keys, engines and their registry."""
