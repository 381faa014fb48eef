"""Throws generated text at the parsers. `make fuzz` runs it at length."""
