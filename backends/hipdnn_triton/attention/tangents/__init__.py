"""Forward-mode derivatives of both passes, in memory that is linear in the length."""
