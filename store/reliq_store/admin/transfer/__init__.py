"""Copying a whole store: as JSON lines, the same on every backend, or as a backup."""
