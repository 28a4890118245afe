"""The workspace on disk: its YAML files, the ledger (SQL) and the zones (folders)."""
