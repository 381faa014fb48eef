"""How the queue reaches the features: each thing that happens there, and who hears of it.

Most commands use no feature. So each function here first looks, cheaply, whether one is concerned,
and only then loads it.
"""

from collections.abc import Callable, Collection, Sequence

from reliq_store import lazy
from reliq_store.model.outcomes import CALLER_KILLED, Outcome
from reliq_store.model.rows import (
    AWAITS_IN_USE,
    CALLER_ROUTE,
    DIGESTS_IN_USE,
    LOCKS_IN_USE,
    NOTICES,
    WAITS_IN_USE,
    MessageRow,
    StoredCommand,
)
from reliq_store.model.states import DEAD, DONE, Chore, Replay, Transition
from reliq_store.storage.unit_of_work import Messages, Snapshot, Timer, UnitOfWork

with lazy.imports():
    from reliq_store.features.alerts import digests, notices, unusual
    from reliq_store.features.calls import callers
    from reliq_store.features.history import recording
    from reliq_store.features.locks import line, order
    from reliq_store.features.locks import messages as locking
    from reliq_store.features.outbox import outbox
    from reliq_store.features.schedules import pings, schedule_rows, schedule_runs
    from reliq_store.features.steps import replaying, step_rows, undos
    from reliq_store.features.tasks import lock as task_lock
    from reliq_store.features.transactions import commit, rollback, tx_rows
    from reliq_store.features.variables import needs
    from reliq_store.features.waits import reactions as waiting
    from reliq_store.features.waits import waits, wakeups
    from reliq_store.features.workers import workers

_TIMERS: tuple[Timer, ...] = (
    Timer("SELECT 0 FROM reliq_outbox ORDER BY id LIMIT 1", lambda change: outbox.on_due(change)),
    Timer(
        """SELECT expires_at FROM reliq_transactions
           WHERE finished_at IS NULL AND expires_at IS NOT NULL ORDER BY expires_at LIMIT 1""",
        lambda change: rollback.roll_back_idle(change),
    ),
)
_LOCKS = Timer(
    "SELECT due_at FROM reliq_locks WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1",
    lambda change: line.pass_over(change),
)
_DIGESTS = Timer(
    "SELECT due_at FROM reliq_digests ORDER BY due_at LIMIT 1",
    lambda change: digests.post_due(change),
)
_WITH_REMAINS = """SELECT given.value FROM unnest(?::bigint[]) AS given(value) WHERE coalesce(
    (SELECT 1 FROM reliq_steps WHERE message_id = given.value LIMIT 1),
    (SELECT 1 FROM reliq_waits WHERE message_id = given.value LIMIT 1),
    (SELECT 1 FROM reliq_scripts WHERE message_id = given.value)) = 1"""
_HAS_SAVED_FILES = "SELECT 1 FROM reliq_saved_files WHERE message_id = ANY(?) LIMIT 1"


def timers(view: Snapshot) -> tuple[Timer, ...]:
    timers = (*_TIMERS, _LOCKS) if LOCKS_IN_USE in view.sql.meta else _TIMERS
    return (*timers, _DIGESTS) if DIGESTS_IN_USE in view.sql.meta else timers


def before_timers(change: UnitOfWork) -> None:
    """For what is overdue though no timer says so."""
    if LOCKS_IN_USE in change.sql.meta:
        line.expire_gone(change)


def take_lock(
    change: UnitOfWork, message: MessageRow, holder: int | None, *, stays: bool
) -> Outcome | bool:
    """Before a message with `--lock` is claimed. False if it now waits; or else how it ends."""
    return locking.take(change, message, holder, stays=stays)


def on_step_inside_lock(change: UnitOfWork, message: MessageRow, *, is_revisit: bool) -> str | None:
    """Before it is passed or started. Says why the script must not go on, if so."""
    return order.take_turns(change, message, is_revisit=is_revisit)


def on_moved(change: UnitOfWork, moved: Messages, event: Transition) -> None:
    """After every transition but an enqueue."""
    if event == "claim":
        if runs := [m for m in moved if m.schedule and not m.is_reply]:
            pings.note_starts(change, runs)
    elif WAITS_IN_USE in change.sql.meta:
        waiting.on_moved(change, moved, event)
    if LOCKS_IN_USE in change.sql.meta and event not in ("claim", "due"):
        locking.review_later(change, [m.id for m in moved if m.has_lock and not m.finished_at])


def on_handlers_gone(change: UnitOfWork, ids: list[int]) -> None:
    """Those that ran on after these messages' attempts were ended."""
    if LOCKS_IN_USE in change.sql.meta:
        locking.review_later(change, ids)


def on_ready(change: UnitOfWork, queue: str, ids: Sequence[int]) -> None:
    """They can be claimed from this queue: they are new there, or have reached a group's head."""
    if AWAITS_IN_USE in change.sql.meta:
        waiting.on_ready(change, queue, ids)


def on_stored(change: UnitOfWork, ids: Sequence[int], command: StoredCommand) -> None:
    """New messages have this command."""
    if command.saved_files:
        needs.add(change, ids, command)


def on_finished(change: UnitOfWork, finished: list[MessageRow]) -> None:
    """Once, before the commit. The same commit may have replayed some since."""
    if runs := [m for m in finished if m.schedule and not m.is_reply]:
        schedule_runs.record_finished(change, runs)
    if labelled := [m for m in finished if m.is_run and not m.schedule]:
        recording.record_labelled(change, labelled)
    # A caller tells of its own.
    done = [m for m in finished if m.state == DONE and m.is_run and m.route != CALLER_ROUTE]
    if heard := [m for m in done if change.policy(m).notify]:
        unusual.note_successes(change, heard)
    if ended := [m for m in finished if m.undo_of]:
        undos.note_ended(change, ended)
    dead = [(m, change.policy(m)) for m in finished if m.state == DEAD]
    if undone := [m for m, policy in dead if policy.undo_on_death]:
        has_locks = LOCKS_IN_USE in change.sql.meta
        undos.undo(change, undone, order.overtaken_locks(change, undone) if has_locks else {})
    if untold := [m for m, policy in dead if policy.notify and not _is_told_otherwise(change, m)]:
        digests.note_deaths(change, untold)
    if LOCKS_IN_USE in change.sql.meta:  # Last, as undos keep a lock.
        locking.review_later(change, [m.undo_of or m.id for m in finished if m.has_lock])


def _is_told_otherwise(view: Snapshot, dead: MessageRow) -> bool:
    """By its schedule or its caller. And a notice that can't be sent must cause no more."""
    return (
        bool(dead.schedule and not dead.is_reply and schedule_rows.exists(view, dead.schedule))
        or dead.route == CALLER_ROUTE
        or dead.queue == NOTICES
    )


def on_urls_added(change: UnitOfWork, queue: str, added: list[str], lost: list[str]) -> None:
    """To the `--notify` of a queue, or of the defaults."""
    notices.redirect(change, queue, added)
    digests.redirect(change, queue, lost, added)


def on_removed(change: UnitOfWork, ids: list[int], *, dropped: bool) -> None:
    """They were deleted. Those that a transaction `dropped` had never finished."""
    if owners := [owner for (owner,) in change.sql.rows(_WITH_REMAINS, (ids,))]:
        step_rows.delete_remains(change, owners)
    if change.sql.value(_HAS_SAVED_FILES, (ids,)):
        needs.release(change, ids)
    if dropped and WAITS_IN_USE in change.sql.meta:
        waiting.on_changed(change, ids)


def why_not_replay(
    change: UnitOfWork, messages: Messages, how: Replay, known: dict[int, str]
) -> dict[int, str]:
    """The `known` reasons, by id, with those of the features."""
    reasons = replaying.why_steps_forbid(change, messages, how.from_step) | known
    willing = [m for m in messages if m.id not in reasons]
    reasons |= replaying.why_undos_clash(change, willing, force=how.force)
    if not (how.fresh or how.out_of_order):  # One that is done starts over too, unless from a step.
        going_on = [m for m in willing if m.state != DONE or how.from_step]
        resumed = order.under_locks(change, going_on)
        reasons |= {m.id: why for m in resumed if (why := order.why_not_resume(change, m))}
    if not how.force:
        reasons |= waits.why_parents_forbid(change, [m for m in willing if m.id not in reasons])
    return reasons


def on_replay(change: UnitOfWork, messages: Messages, how: Replay) -> None:
    """Before they move."""
    replaying.prepare(change, messages, how)
    if how.out_of_order:
        order.excuse(change, messages)


def on_chore(change: UnitOfWork, chore: Chore, ids: list[int]) -> None:
    match chore:
        case "children":
            wakeups.pass_on(change, ids)
        case "undos":
            undos.go_on(change, ids)
            needs.release(change, ids)
        case "steps":
            step_rows.go_on_deleting(change, ids)


def has_worker(view: Snapshot, message: MessageRow) -> bool:
    """Whether one that could run this stored command is alive."""
    host = command.host if (command := message.stored_command()) else None
    return any(w.serves(message.queue) and host in (None, w.host) for w in workers.alive(view))


def is_only_suspended(view: Snapshot, token: int) -> bool:
    """Whether a holder whose lease has run out may keep its work."""
    return callers.is_only_suspended(view, token)


def on_holder_lapsed(change: UnitOfWork, token: int, at: int) -> bool | None:
    """Before its claims are taken back. True if there is more to do; None if that is locked."""
    workers.check_out(change, token)
    task_lock.note_lapse(change, token, at)
    if LOCKS_IN_USE in change.sql.meta:
        line.free(change, token)
    if not rollback.roll_back_held(change, token):
        return None
    return callers.end(change, token, CALLER_KILLED.reason)


def lock_parents(
    change: UnitOfWork, parents: Sequence[tuple[int, bool]]
) -> tuple[bool, Callable[[Sequence[int]], None]]:
    """Whether they are all ready, and what to call with each batch of their new children."""
    return waiting.lock_parents(change, parents)


def is_needed(view: Snapshot, message_id: int) -> bool:
    """Whether another message waits for this one, and so may read its output."""
    return WAITS_IN_USE in view.sql.meta and bool(waits.needed(view, [message_id]))


def with_unmet_parents(view: Snapshot, ids: list[int]) -> Collection[int]:
    return waits.unmet(view, ids) if WAITS_IN_USE in view.sql.meta else ()


def begin_for_attempt(change: UnitOfWork, token: int) -> int:
    """The id of a transaction for an exactly-once attempt."""
    return tx_rows.begin(change, None, claim=token).id


def end_for_attempt(change: UnitOfWork, tx_id: int, failure: str | None) -> None:
    """It commits unless the attempt ended in a `failure`, and may raise RolledBack."""
    if failure:
        change.before_commit(rollback.roll_back_if_open, (tx_id, failure))
    else:
        commit.apply_operations(change, tx_rows.load(change, tx_id, "FOR UPDATE"))
