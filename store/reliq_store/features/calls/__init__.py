"""Calls of `run`, `retry` and `map`, which work their own messages in the foreground."""
