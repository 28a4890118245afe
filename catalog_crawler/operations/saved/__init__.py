"""Saved pages, for people to look at: made inert, with the places of fields outlined."""
