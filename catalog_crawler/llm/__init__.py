"""The one door to language models, with budgets, and the questions that are put through it."""
