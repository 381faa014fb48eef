"""Taking work, keeping hold of it, and reporting how it ended."""
