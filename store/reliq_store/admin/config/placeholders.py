"""Hiding the secrets in tables of settings, and reading each `***` as "keep what is stored"."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from reliq_store.features.schedules.model import PINGS
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import MASKED_NAMES
from reliq_store.model.secrets import HIDDEN, start_of
from reliq_store.policy.hiding import Hiding
from reliq_store.policy.settings import SETTINGS

Table = dict[str, Any]
# Given what tells a value from its like, such as a variable's name, and the value, returns another.
Edit = Callable[[str, Any], Any]

_PROBE = "x9Zq7Kw3Vj5Rt1Bn8Hm2"


def hidden(table: Table) -> Table:
    return {k: _edited(k, v, _hider(k, table, knows_values=True)) for k, v in table.items()}


def restored(key: str, written: Any, stored_table: Callable[[], Table]) -> Any:
    """One value of a file, with what the store has in place of each placeholder."""
    blind = _hider(key, {}, knows_values=False)
    marked = [item for item in _items(key, written) if _is_marked(blind, *item)]
    if not marked:
        return written
    table = stored_table()
    hiders = (blind, _hider(key, table, knows_values=True))
    stored = _items(key, table.get(key.replace("_", "-")))
    meant = {}
    for place, text in set(marked):
        alike = [v for at, v in stored if at == place and any(h(at, v) == text for h in hiders)]
        if len(alike) != marked.count((place, text)):
            which = "it is unclear which value is meant" if alike else "nothing like this is stored"
            raise InvalidInput(
                f"{HIDDEN} keeps what is stored, but {which}",
                remedy="write the secret; reliq config --show-secrets prints a store's",
            )
        meant[place, text] = iter(alike)
    return _edited(key, written, lambda *item: next(meant[item]) if item in marked else item[1])


def _is_marked(hide: Edit, place: str, value: Any) -> bool:
    """Where no secret would be hidden, as in `echo *** done`, the mark is just text."""
    if not isinstance(value, str) or HIDDEN not in value:
        return False
    probed = value.replace(HIDDEN, _PROBE)
    is_whole = HIDDEN in (value, value.partition("=")[2])
    return is_whole or bool(hide(place, probed).count(_PROBE) < probed.count(_PROBE))


def _hider(key: str, table: Table, *, knows_values: bool) -> Edit:
    env = {name: v for name, v in (table.get("env") or {}).items() if isinstance(v, str)}
    hiding = Hiding(env, knows_values=knows_values)
    return partial(_hide, hiding, key.replace("-", "_"), env.get(MASKED_NAMES, ""))


def _hide(hiding: Hiding, option: str, masked: str, place: str, value: Any) -> Any:
    if option == "env":  # One that isn't text is written as a table.
        text = value if isinstance(value, str) else "bytes"
        shown = hiding.variable(place, text, masked)
        return value if shown == text else shown
    if not isinstance(value, str):
        return value
    if option == "command":
        return hiding.word(place, value)
    if option in PINGS:
        return start_of(value)
    return hiding.setting(option, value) if option in SETTINGS else value


def _edited(key: str, value: Any, edit: Edit) -> Any:
    if key == "env" and isinstance(value, dict):
        return {name: edit(name, item) for name, item in value.items()}
    if key == "command" and isinstance(value, list):
        return [edit(_flag(before), word) for before, word in pairwise(["", *value])]
    if isinstance(value, list):
        return [_edited(key, item, edit) for item in value]
    if isinstance(value, dict) and "run" in value:
        return value | {"run": edit("", value["run"])}
    return edit("", value) if isinstance(value, str) and key not in ("body", "stdin") else value


def _flag(word: object) -> str:
    return word if isinstance(word, str) and word.startswith("-") and "=" not in word else ""


def _items(key: str, value: Any) -> list[tuple[str, Any]]:
    items: list[tuple[str, Any]] = []
    _edited(key, value, lambda *item: items.append(item))
    return items
