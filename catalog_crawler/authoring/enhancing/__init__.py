"""A model may offer a patch for a draft. What it is shown, what it may change, and how that is checked."""
