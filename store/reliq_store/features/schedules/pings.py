"""The GETs that schedules owe to monitors. Of each kind, only a schedule's latest is kept."""

from collections.abc import Collection

from reliq_store.features.schedules.model import PINGS
from reliq_store.model.rows import MessageRow
from reliq_store.queue import history
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

# The condition of a partial index.
OWED = "coalesce(ping_start_for, ping_for, ping_fail_for) IS NOT NULL"


class Ping(NamedTuple):
    option: str
    url: str
    run: MessageRow
    proxy: str | None


def note_starts(change: UnitOfWork, claimed: list[MessageRow]) -> None:
    query = (
        "UPDATE reliq_schedules SET ping_start_for = ? WHERE name = ? AND ping_start IS NOT NULL"
    )
    for run in claimed:
        if _is_starting(change, run):
            change.sql.run(query, (run.id, run.schedule))


def _is_starting(view: Snapshot, run: MessageRow) -> bool:
    """Whether this attempt is its first since it was enqueued or replayed."""
    previous = run.attempts > 1 and history.find_attempt(view, run.id, run.attempts - 1)
    return not previous or previous.started_at < run.queued_at


def take(change: UnitOfWork, most: int) -> list[Ping]:
    """Those of up to `most` schedules. Each one's are in the order to make them in."""
    columns = ", ".join(f"{option}, {option}_for" for option in PINGS)
    owed = change.sql.rows(
        f"""SELECT name, is_failing, {columns} FROM reliq_schedules WHERE {OWED}
            ORDER BY name LIMIT ? FOR UPDATE SKIP LOCKED""",
        (most,),
    )
    cleared = ", ".join(f"{option}_for = NULL" for option in PINGS)
    taken = []
    for name, is_failing, *values in owed:
        change.sql.run(f"UPDATE reliq_schedules SET {cleared} WHERE name = ?", (name,))
        own = [
            Ping(option, url, run, change.policy(run).proxy)
            for option, url, message_id in zip(PINGS, values[::2], values[1::2], strict=True)
            if url and message_id
            for run in change.messages("id = ?", (message_id,))
        ]
        taken += _in_order(own, "ping_fail" if is_failing else "ping")
    return taken


def _in_order(pings: list[Ping], latest_ending: str) -> list[Ping]:
    """A monitor believes the last one: the start of a run that goes on, or the latest ending."""

    def rank(ping: Ping) -> int:
        if ping.option == "ping_start":
            return 0 if ping.run.finished_at else 3
        return 2 if ping.option == latest_ending else 1

    return sorted(pings, key=rank)


def give_back(change: UnitOfWork, pings: Collection[Ping]) -> None:
    for ping in reversed(list(pings)):
        column = f"{ping.option}_for"
        query = f"UPDATE reliq_schedules SET {column} = coalesce({column}, ?) WHERE name = ?"
        change.sql.run(query, (ping.run.id, ping.run.schedule))
