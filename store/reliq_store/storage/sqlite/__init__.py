"""A store in one local file."""
