"""Bytes to tables of text, and the steps that reshape them."""
