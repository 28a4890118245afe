"""Drafts of entries from recordings of a person at work in a browser."""
