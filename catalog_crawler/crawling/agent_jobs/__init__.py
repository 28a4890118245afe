"""The agent's jobs within a run: `instruct` steps, witnessing and triage. Its modules import Playwright."""
