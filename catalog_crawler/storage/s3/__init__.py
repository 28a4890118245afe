"""The zones in a bucket. This machine's disk is a spool and a cache, so that callers still get local paths."""
