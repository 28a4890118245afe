"""Runs sources unattended: schedules, leases, Scrapyd, monitors and alerts."""
