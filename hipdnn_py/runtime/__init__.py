"""Running a built graph: checking buffers, and launching its steps."""
