"""Looking for what breaks the invariants of the queue and of the features."""

import json
from collections.abc import Iterator

from reliq_store.features import upkeep
from reliq_store.features.tasks.versions import parse_recorded
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.rows import StoredCommand
from reliq_store.queue import invariants
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot
from reliq_store.tuples import NamedTuple

_EXAMPLES = 5

INVARIANTS = invariants.INVARIANTS | upkeep.INVARIANTS


class Breach(NamedTuple):
    rule: str
    offenders: int
    examples: list[str]

    def __str__(self) -> str:
        more = self.offenders - len(self.examples)
        return f"{self.rule}: {', '.join(self.examples)}" + (f" and {more:,} more" if more else "")


def breaches(view: Snapshot) -> list[Breach]:
    """Empty for a sound store. It reads every message, so its time grows with the store."""
    found = []
    for rule, query in INVARIANTS.items():
        rows = view.sql.rows(
            f"SELECT *, count(*) OVER () FROM ({query}) AS offenders ORDER BY 1 LIMIT {_EXAMPLES}"
        )
        if rows:
            found.append(Breach(rule, rows[0][1], [str(offender) for offender, _ in rows]))
    names = [DEFAULTS, *(queue.name for queue in view.all_queues())]
    if unreadable := [name or "the defaults" for name in names if not _has_policy(view, name)]:
        found.append(Breach("settings can't be read", len(unreadable), unreadable[:_EXAMPLES]))
    if garbled := [str(message_id) for message_id in _garbled_messages(view)]:
        rule = "a message's options, headers or command can't be read"
        found.append(Breach(rule, len(garbled), garbled[:_EXAMPLES]))
    return found


def _garbled_messages(view: Snapshot) -> Iterator[int]:
    query = f"""SELECT id, options, headers, command FROM reliq_messages
                WHERE id > ? AND coalesce(options, headers, command) IS NOT NULL
                ORDER BY id LIMIT {limits.BATCH}"""
    after = 0
    while rows := view.sql.rows(query, (after,)):
        # The messages of one enqueue share all three.
        garbled = {texts for texts in {row[1:] for row in rows} if not _are_readable(*texts)}
        yield from (row[0] for row in rows if row[1:] in garbled)
        after = rows[-1][0]


def _are_readable(options: str | None, headers: str | None, command: str | None) -> bool:
    try:
        if command is not None and (task := StoredCommand.from_json(command).task):
            parse_recorded(task[1])
        return all(isinstance(json.loads(t), dict) for t in (options, headers) if t is not None)
    except (ValueError, TypeError, LookupError, RecursionError, InvalidInput):
        return False


def _has_policy(view: Snapshot, queue: str) -> bool:
    try:
        view.queue_policy(queue)
    except (ValueError, TypeError, StoreFailure):
        return False
    return True
