"""The evidence gate, and the ladder of repairs behind it."""
