"""Walks a flow. It only navigates: what it sees lands in the raw zone, and the engine reads that like any file."""
