"""The REST API. Each operation is also a function, and the console is built from these alone."""
