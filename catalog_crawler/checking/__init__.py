"""Text columns to typed ones: types, rules and drift."""
