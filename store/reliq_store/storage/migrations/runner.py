"""Bringing a store to today's format, unless that would break work in progress."""

from collections.abc import Callable, Iterator
from typing import Any

from reliq_store.model.errors import Unavailable
from reliq_store.model.rows import has_exited, pid_space, this_host
from reliq_store.model.times import SECOND
from reliq_store.storage import migrations
from reliq_store.storage.backend import FORMAT, PATIENCE_SECONDS, Backend

# Who is running work, and until when, by the format that brought each kind.
_AT_WORK = {
    1: (
        "SELECT actor, due_at FROM reliq_messages WHERE state = 'running' AND handler IS NOT NULL",
        """SELECT actor, expires_at FROM reliq_transactions
           WHERE finished_at IS NULL AND owner IS NOT NULL""",
        """SELECT actor, lease_until FROM reliq_tasks
           JOIN reliq_task_runs ON task = id AND run = runs WHERE token IS NOT NULL""",
    ),
    2: (
        "SELECT actor, expires_at FROM reliq_callers",
        """SELECT actor, due_at FROM reliq_lingering AS handler, reliq_attempts AS ended
           WHERE ended.message_id = handler.message_id AND attempt =
               (SELECT max(attempt) FROM reliq_attempts WHERE message_id = handler.message_id)""",
    ),
}
_RECEIVERS = "SELECT actor, due_at FROM reliq_messages WHERE state = 'running' AND handler IS NULL"
_WORKERS = "SELECT actor, expires_at FROM reliq_workers"
_WORKER_ROWS = """SELECT token, actor, host, pid, queues, slots, started_at, expires_at
                  FROM reliq_workers"""
# A longer one says little of whether its holder lives, and must not hold up an upgrade for good.
_LONGEST_TELLING_LEASE = 24 * 3600


def run(sql: Backend, execute: Callable[[int, list[str]], object]) -> None:
    """Call it in a write that excludes all others. `execute` runs one format's statements."""
    # Release 0.2 left the label at 1 until something needed 2, and counted its migrations apart.
    reached = int(sql.meta.get("migrations", sql.format))
    if reached and sql.exists and (older := set(_older_processes(sql, reached))):
        raise Unavailable(
            f"an older reliq is at work in {', '.join(sorted(older))}",
            remedy="let it end or stop it, and try again",
        )
    # Workers go on beside a reader's private copy, so it must still show them.
    workers = sql.rows(_WORKER_ROWS) if reached and not sql.exists else []
    for number, statements in migrations.scripts(sql.kind).items():
        if number > reached:
            execute(number, statements)
    _carry_over(sql, workers)
    sql.run("UPDATE reliq_meta SET value = ? WHERE name = 'format'", (str(FORMAT),))


def _older_processes(sql: Backend, reached: int) -> Iterator[str]:
    queries = [query for number in range(1, reached + 1) for query in _AT_WORK[number]]
    spaces = dict(sql.rows("SELECT actor, pid_space FROM reliq_callers")) if reached > 1 else {}
    # On a server an idle worker would go on trying. On SQLite it is simply shut out.
    for query in [*queries, _RECEIVERS, *([_WORKERS] if sql.spans_hosts else [])]:
        for actor, until in sql.rows(query):
            host, _, pid = actor.rpartition("@")[2].rpartition(":")
            left = ((until or 0) - sql.now()) / SECOND
            # A receipt outlasts the command that got it, so its lease shows no life.
            is_renewed = query != _RECEIVERS
            if spaces.get(actor) == pid_space():
                is_alive = not has_exited(int(pid), pid_space())
            elif host == this_host() and actor not in spaces:
                # A missing pid may be a container's, so a lease is waited out if it can be.
                may_be_hidden = is_renewed and left <= PATIENCE_SECONDS
                is_alive = may_be_hidden or not has_exited(int(pid), pid_space())
            else:
                is_alive = is_renewed and left < _LONGEST_TELLING_LEASE
            if is_alive and left > 0:
                yield actor


def _carry_over(sql: Backend, workers: list[Any]) -> None:
    for token, actor, host, pid, queues, slots, started_at, expires_at in workers:
        holder = (token, actor, host, pid, pid_space() if host == this_host() else "", expires_at)
        held = ("token", "actor", "host", "pid", "pid_space", "expires_at")
        sql.insert("reliq_holders", held, [holder])
        columns = ("holder", "queues", "slots", "started_at")
        sql.insert("reliq_workers", columns, [(token, queues, slots, started_at)])
