"""Logins: how a run gets what its requests carry, and what it does when that is refused."""
