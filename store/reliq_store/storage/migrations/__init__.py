"""The numbered SQL files that build a store, one set for each backend.

A released file never changes. A new one only adds, so that older releases go on working beside it;
`formats` is what shuts them out. Each from the second on records its number in `reliq_meta`.
"""

import os
import re


def scripts(backend: str) -> dict[str, list[str]]:
    """Each migration's statements, in order, by its name."""
    folder = os.path.join(os.path.dirname(__file__), backend)
    found = {}
    for name in sorted(os.listdir(folder)):
        if numbered := re.fullmatch(r"[0-9]{4}_(\w+)\.sql", name):
            with open(os.path.join(folder, name), encoding="utf-8") as file:
                # Only the last semicolon of a statement ends a line.
                found[numbered[1]] = file.read().removesuffix(";\n").split(";\n")
    return found


def objects(backend: str, count: int) -> list[str]:
    """The tables, indexes and views that the first `count` migrations make."""
    made = r'CREATE (?:UNIQUE )?(?:TABLE|INDEX|VIEW) "?(\w+)'
    return re.findall(made, str(list(scripts(backend).values())[:count]))
