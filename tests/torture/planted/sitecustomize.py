"""With this folder on PYTHONPATH, every Python process has the bug that PLANTED_BUG names."""

import os
import sys


def enqueue_never_commits():
    from reliq_store.storage.sqlite.backend import SqliteBackend

    if "enqueue" in sys.orig_argv:
        SqliteBackend._commit = lambda backend: None


def one_verb_never_syncs():
    import sqlite3

    def ignore_the_setting(action, name, *_):
        is_it = action == sqlite3.SQLITE_PRAGMA and name == "synchronous"
        return sqlite3.SQLITE_IGNORE if is_it else sqlite3.SQLITE_OK

    def connect(*args, real=sqlite3.connect, **options):
        connection = real(*args, **options)
        connection.execute("PRAGMA synchronous = OFF")
        connection.set_authorizer(ignore_the_setting)
        return connection

    if sys.orig_argv[2:3] == [os.environ["PLANTED_VERB"]]:
        sqlite3.connect = connect


def commands_outlive_their_guardian():
    from reliq_cli.process.groups import Tether

    Tether.attach = lambda self, group: None
    if "run" in sys.orig_argv:
        os.killpg = lambda group, number: None


def a_shortage_is_a_failure():
    import errno

    from reliq_cli.process import lack

    del lack._LACKING[errno.EAGAIN]


def at_most_once_is_retried():
    from reliq_store.policy import retry
    from reliq_store.queue import next_state

    retry.AT_MOST_ONCE = "never chosen"
    next_state.is_at_most_once = lambda record, policy: False


def a_plain_failure_is_a_success():
    from reliq_store.queue import plain

    report = plain.report
    plain.report = lambda change, endings: report(change, [(m, plain._SILENCE) for m, _ in endings])


def rollback_runs_the_staged_sql():
    from reliq_store.features.transactions import commit, rollback, tx_rows

    undo = rollback.undo

    def undo_after_booking(change, tx, *rest):
        commit._run_sql(change, tx, [o for o in tx_rows.operations_of(change, tx) if o.statement])
        undo(change, tx, *rest)

    rollback.undo = undo_after_booking


def commit_publishes_only_one_message():
    from reliq_store.features.transactions import commit

    publish = commit._publish
    commit._publish = lambda change, tx, ids: publish(change, tx, ids[:1])


def only_a_groups_leader_is_signalled():
    from reliq_cli.process.groups import Tether

    os.killpg = os.kill
    Tether.attach = lambda self, group: None  # It would have the kernel kill the rest.


def groups_never_block():
    from reliq_store.queue import groups

    take_places = groups.take_places
    groups.take_places = lambda *given: [(place, 0) for place, _ in take_places(*given)]


def keys_are_forgotten_on_success():
    from reliq_store.queue import keys

    keys.hold_key = lambda change, record, seconds: None


def tasks_are_never_done():
    from reliq_store.features.tasks import lock as task_lock

    task_lock.covers = lambda done, wanted: False


def a_live_holder_seems_gone():
    from reliq_store.queue.holders import Process

    Process.is_gone = lambda process: True


globals()[os.environ["PLANTED_BUG"]]()
