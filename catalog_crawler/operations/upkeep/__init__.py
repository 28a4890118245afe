"""Keeping a workspace whole: verify, back up and restore."""
