"""How long work reports on itself."""

from collections.abc import Callable

# Told how much is done, and of how much.
Progress = Callable[[int, int], None]
