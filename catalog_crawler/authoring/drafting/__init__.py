"""From a sample to a draft entry and contract, with no model."""
