"""`make demo`: an invented port publishes on loopback, and the example sources collect from it."""
