"""Secrets: where they are read from, who may use them, and how they are kept out of all that is written."""
