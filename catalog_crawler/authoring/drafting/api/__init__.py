"""Finds the JSON call behind a page, proves it without the browser, and sketches an entry for it."""
