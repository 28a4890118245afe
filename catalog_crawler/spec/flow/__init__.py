"""Flows: how a source is walked through, step by step, and which of its pages hold data."""
