"""Copying a whole store: as JSON lines, the same on every backend, or as a backup."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # is told how much is done, and of how much
