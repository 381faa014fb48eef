"""The export format: the queue's own kinds of record, and then those of the features."""

from collections.abc import Iterator, Sequence
from typing import get_args

from reliq_store.features import upkeep
from reliq_store.features.history.records import FACTS
from reliq_store.features.steps.records import ADDITIONS
from reliq_store.model.errors import StoreFailure
from reliq_store.model.rows import CALLER_ROUTE, DATA_ROUTE, StoredCommand
from reliq_store.model.states import STATES, Chore
from reliq_store.policy.settings import DELIVERIES
from reliq_store.queue import bodies
from reliq_store.queue.removal import portions
from reliq_store.storage import values as v
from reliq_store.storage.backend import Backend
from reliq_store.storage.records import Kind, Row
from reliq_store.storage.unit_of_work import Snapshot

VERSION = 3
HEADER = "reliq-export"
END = "end"

# The header gives the last id of each, which may be that of a row long deleted.
NUMBERED = {
    "message": "reliq_messages",
    "transaction": "reliq_transactions",
    "log": "reliq_journal",
}

PAGE_BYTES = 4 << 20


class _Messages(Kind):
    """The body must be the last field. The size and most routes are derived."""

    def pages(self, view: Snapshot) -> Iterator[list[Row]]:
        for page in self.pages_of(view, [*self.columns[:-1], "size"]):
            by_id = {row[0]: row for row in page}
            for ids in portions(((row[0], row[-1]) for row in page), PAGE_BYTES):
                found = view.bodies(ids)
                if lost := set(ids) - set(found):
                    cause = f"message {min(lost)} has lost its body"
                    raise StoreFailure(cause, remedy="run reliq doctor")
                yield [(*by_id[message_id][:-1], found[message_id]) for message_id in ids]

    def insert(self, sql: Backend, rows: Sequence[Row]) -> None:
        command, at = self.columns.index("command"), self.columns.index("route")

        def route(row: Row) -> str:
            if row[at] == CALLER_ROUTE:
                return CALLER_ROUTE
            stored = row[command]
            return StoredCommand.from_json(stored).route(sql.spans_hosts) if stored else DATA_ROUTE

        routed = [(*row[:at], route(row), *row[at + 1 :]) for row in rows]
        bodies.insert_with(sql, self.columns[:-1], routed)


class _Log(Kind):
    def source(self, view: Snapshot) -> str:
        return view.sql.log


QUEUE = Kind(
    "queue",
    "reliq_queues",
    "name settings paused_until? next_start_at? has_commands owner?",
    {
        "name": v.NAME_OR_EMPTY,
        "settings": v.OPTIONS,
        "has_commands": v.FLAG,
        "owner": v.choice("retry", "map", "step", "schedule", "notify"),
    },
)

MESSAGE = _Messages(
    "message",
    "reliq_messages",
    """id nonce queue state priority reply key? ack_id? group? group_id? place? blocked
       attempts failures fault? reason? token? tx? handler? actor? delivery? alternate?
       policy_request? plain_due_at? earliest_at? created_at queued_at started_at? due_at?
       expires_at? finished_at? options? headers? command? umask? name? schedule? undo_of?
       holder? fingerprint? keep_for? listed_at? foreground? body""",
    {
        "state": v.choice(*STATES),
        "reply blocked": v.FLAG,
        "ack_id": v.LABEL,
        "group_id alternate name": v.TEXT,
        "place undo_of": v.ID,
        "delivery": v.choice(*DELIVERIES),
        "policy_request": v.choice("open", "taken"),
        "headers": v.HEADERS,
        "foreground": v.FOREGROUND,
        "keep_for": v.SECONDS,
    },
    columns={"reply": "is_reply", "foreground": "route"},
)

ATTEMPT = Kind(
    "attempt",
    "reliq_attempts",
    """message attempt started_at finished_at handler? actor? outcome fault? note? stdout?
       stderr? stdout_size? stderr_size? masked cpu? peak_memory? surroundings? additions?""",
    {
        "stdout_size stderr_size peak_memory": v.COUNT,
        "masked": v.FLAG,
        "cpu": v.SECONDS,
        "surroundings": FACTS,
        "additions": ADDITIONS,
    },
    columns={"masked": "is_masked"},
    key_length=2,
    page_rows=200,
)

OUTPUT = Kind(
    "output",
    "reliq_output",
    "message attempt stream start data shortened_by?",
    {"stream": v.choice("stdout", "stderr"), "start shortened_by": v.COUNT, "data": v.BYTES},
    key_length=4,
    page_rows=200,
)

OLD_BODY = Kind(
    "old-body",
    "reliq_old_bodies",
    "message position attempts replaced_at actor body",
    key_length=2,
    page_rows=4,
)

HOLDER = Kind(
    "holder",
    "reliq_holders",
    "token actor host pid pid_space guardian? expires_at",
    {"host pid_space": v.TEXT, "pid guardian": v.COUNT},
)

CHORE = Kind(
    "chore", "reliq_chores", "kind message", {"kind": v.choice(*get_args(Chore))}, key_length=2
)

KEY = Kind("key", "reliq_keys", "queue key message held_until", key_length=2)

BREAKER = Kind(
    "breaker",
    "reliq_breakers",
    "queue handler failures failed_at probe?",
    {"probe": v.ID},
    key_length=2,
    columns={"probe": "probe_id"},
)

LOG = _Log(
    "log",
    "reliq_journal",
    """id at actor event queue? first_message? last_message? state? detail? tx? task?
       from_queue? note? on_behalf_of?""",
    {"event state from_queue": v.NAME, "first_message last_message": v.ID, "on_behalf_of": v.TEXT},
    columns={"first_message": "first_id", "last_message": "last_id"},
)

_OWN = (QUEUE, MESSAGE, ATTEMPT, OUTPUT, OLD_BODY, HOLDER, CHORE, KEY, BREAKER)
KINDS = (*_OWN, *upkeep.kinds(), LOG)


def count(view: Snapshot) -> int:
    return sum(view.sql.value(f"SELECT count(*) FROM {kind.source(view)}") for kind in KINDS)
