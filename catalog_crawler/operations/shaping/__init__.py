"""Shaping a draft, or a change to a source, without writing YAML."""
