"""The export format: the queue's own kinds of record, and then those of the features."""

from collections.abc import Iterator, Sequence
from typing import get_args

from reliq_store.features import upkeep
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
    {
        "name": v.NAME_OR_EMPTY,
        "settings": v.OPTIONS,
        "paused_until?": v.TIME,
        "next_start_at?": v.TIME,
        "has_commands": v.FLAG,
        "owner?": v.choice("retry", "map", "schedule"),
    },
)

MESSAGE = _Messages(
    "message",
    "reliq_messages",
    {
        "id": v.ID,
        "nonce": v.TOKEN,
        "queue": v.NAME,
        "state": v.choice(*STATES),
        "priority": v.PRIORITY,
        "reply": v.FLAG,
        "key?": v.LABEL,
        "ack_id?": v.LABEL,
        "group?": v.LABEL,
        "group_id?": v.TEXT,
        "place?": v.ID,
        "blocked": v.FLAG,
        "attempts": v.COUNT,
        "failures": v.COUNT,
        "fault?": v.TEXT,
        "reason?": v.TEXT,
        "token?": v.TOKEN,
        "tx?": v.ID,
        "handler?": v.TEXT,
        "actor?": v.TEXT,
        "delivery?": v.choice(*DELIVERIES),
        "alternate?": v.TEXT,
        "policy_request?": v.choice("open", "taken"),
        "plain_due_at?": v.TIME,
        "earliest_at?": v.TIME,
        "created_at": v.TIME,
        "queued_at": v.TIME,
        "started_at?": v.TIME,
        "due_at?": v.TIME,
        "expires_at?": v.TIME,
        "finished_at?": v.TIME,
        "options?": v.OPTIONS,
        "headers?": v.HEADERS,
        "command?": v.COMMAND,
        "umask?": v.UMASK,
        "name?": v.TEXT,
        "schedule?": v.NAME,
        "undo_of?": v.ID,
        "holder?": v.TOKEN,
        "foreground?": v.FOREGROUND,
        "body": v.BYTES,
    },
    columns={"reply": "is_reply", "foreground": "route"},
)

ATTEMPT = Kind(
    "attempt",
    "reliq_attempts",
    {
        "message": v.ID,
        "attempt": v.ID,
        "started_at": v.TIME,
        "finished_at": v.TIME,
        "handler?": v.TEXT,
        "actor?": v.TEXT,
        "outcome": v.NAME,
        "fault?": v.TEXT,
        "note?": v.TEXT,
        "stdout?": v.BYTES,
        "stderr?": v.BYTES,
        "stdout_size?": v.COUNT,
        "stderr_size?": v.COUNT,
    },
    key_length=2,
    page_rows=200,
)

OUTPUT = Kind(
    "output",
    "reliq_output",
    {
        "message": v.ID,
        "attempt": v.ID,
        "stream": v.choice("stdout", "stderr"),
        "start": v.COUNT,
        "data": v.BYTES,
    },
    key_length=4,
    page_rows=200,
)

OLD_BODY = Kind(
    "old-body",
    "reliq_old_bodies",
    {
        "message": v.ID,
        "position": v.ID,
        "attempts": v.COUNT,
        "replaced_at": v.TIME,
        "actor": v.TEXT,
        "body": v.BYTES,
    },
    key_length=2,
    page_rows=4,
)

HOLDER = Kind(
    "holder",
    "reliq_holders",
    {
        "token": v.TOKEN,
        "actor": v.TEXT,
        "host": v.TEXT,
        "pid": v.COUNT,
        "pid_space": v.TEXT,
        "expires_at": v.TIME,
    },
)

CHORE = Kind(
    "chore", "reliq_chores", {"kind": v.choice(*get_args(Chore)), "message": v.ID}, key_length=2
)

KEY = Kind(
    "key",
    "reliq_keys",
    {"queue": v.NAME, "key": v.LABEL, "message": v.ID, "held_until": v.TIME},
    key_length=2,
)

BREAKER = Kind(
    "breaker",
    "reliq_breakers",
    {"queue": v.NAME, "handler": v.TEXT, "failures": v.COUNT, "failed_at": v.TIME, "probe?": v.ID},
    key_length=2,
    columns={"probe": "probe_id"},
)

LOG = _Log(
    "log",
    "reliq_journal",
    {
        "id": v.ID,
        "at": v.TIME,
        "actor": v.TEXT,
        "event": v.NAME,
        "queue?": v.NAME,
        "first_message?": v.ID,
        "last_message?": v.ID,
        "state?": v.NAME,
        "detail?": v.TEXT,
        "tx?": v.ID,
        "task?": v.NAME,
        "from_queue?": v.NAME,
        "note?": v.TEXT,
        "on_behalf_of?": v.TEXT,
    },
    columns={"first_message": "first_id", "last_message": "last_id"},
)

KINDS = (QUEUE, MESSAGE, ATTEMPT, OUTPUT, OLD_BODY, HOLDER, CHORE, KEY, BREAKER, *upkeep.KINDS, LOG)


def count(view: Snapshot) -> int:
    return sum(view.sql.value(f"SELECT count(*) FROM {kind.source(view)}") for kind in KINDS)
