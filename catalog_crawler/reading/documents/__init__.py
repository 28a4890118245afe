"""Partitions PDF and HTML into elements."""
