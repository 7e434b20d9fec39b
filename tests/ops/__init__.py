"""Each op's rules and inference."""
