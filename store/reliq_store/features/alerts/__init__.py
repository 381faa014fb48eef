"""Telling people, through the URLs of `--notify`."""
