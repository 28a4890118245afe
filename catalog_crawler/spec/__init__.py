"""Entries, contracts and policy as models. Nothing here reads or writes a file."""
