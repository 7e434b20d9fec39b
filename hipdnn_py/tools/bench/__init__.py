"""The side-by-side benchmark, which users can run on their own GPU."""
