"""The browser agent. A back end proposes, and the `Desk` decides what it sees and what is done."""
