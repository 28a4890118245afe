"""A run's side of the witness: what it claims, and what follows from the verdicts. No browser is started here."""
