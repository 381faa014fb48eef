"""The SQL files that build a store, one set for each backend. No other code knows an older format.

The files whose names begin with a format's number lead to that format from the one before. They run
in the order of their names, all in one commit, and never change once they are released.
"""

import os
from functools import cache


@cache
def scripts(backend: str) -> dict[int, list[str]]:
    """The statements that lead to each format."""
    folder = os.path.join(os.path.dirname(__file__), backend)
    found: dict[int, list[str]] = {}
    for name in sorted(os.listdir(folder)):
        if name[:4].isdecimal() and name.endswith(".sql"):
            with open(os.path.join(folder, name), encoding="utf-8") as file:
                # Only the last semicolon of a statement ends a line.
                statements = file.read().removesuffix(";\n").split(";\n")
            found.setdefault(int(name[:4]), []).extend(statements)
    return found
