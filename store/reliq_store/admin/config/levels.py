"""Reading and replacing the settings of the defaults and of many queues at once."""

import json
from typing import Any

from reliq_store.admin.config.rendering import Levels, table_name
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import to_json
from reliq_store.policy.effective import find_conflict, resolve
from reliq_store.policy.settings import SETTINGS
from reliq_store.queue import queues
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class Difference(NamedTuple):
    level: str
    is_new: bool
    options: dict[str, tuple[Any, Any]]  # the stored values before and after; None if unset


def current(view: Snapshot) -> Levels:
    """Less the queues that a command or a schedule made for itself."""
    levels = [view.queue(DEFAULTS), *(queue for queue in view.all_queues() if not queue.owner)]
    return {level.name: json.loads(level.settings) for level in levels}


def plan(view: Snapshot, wanted: Levels) -> list[Difference]:
    """What `apply` would change. Refuses settings that bring a conflict, to any queue."""
    before = current(view)
    for name in wanted:
        queues.refuse_if_callers(view, name)
    after = before | wanted
    for name in after:
        conflict = _conflict(after, name)
        if conflict and not (name in before and conflict == _conflict(before, name)):
            raise InvalidInput(f"{table_name(name)}: {conflict}")
    differences = []
    for name, settings in wanted.items():
        pairs = {
            option: (before.get(name, {}).get(option), settings.get(option)) for option in SETTINGS
        }
        changed = {option: (old, new) for option, (old, new) in pairs.items() if old != new}
        if changed or name not in before:
            differences.append(Difference(name, name not in before, changed))
    return differences


def _conflict(levels: Levels, name: str) -> str | None:
    policy = resolve(to_json(levels[DEFAULTS]), to_json(levels[name]), None, False)
    return find_conflict(policy, policy.handlers())


def apply(change: UnitOfWork, wanted: Levels) -> list[Difference]:
    """Each level that is named gets exactly these settings. The others keep theirs."""
    change.sql.lock(["settings"])
    differences = plan(change, wanted)
    for difference in differences:
        queues.replace_settings(change, difference.level, wanted[difference.level])
    return differences
