"""Monitors, incidents and alerts."""
