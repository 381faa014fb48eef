"""Export and import: a whole store as JSON lines, the same on every backend."""
