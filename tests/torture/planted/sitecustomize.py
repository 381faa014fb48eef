"""With this folder on PYTHONPATH, every Python process has the bug that PLANTED_BUG names."""

import os
import sys
import time
from fnmatch import fnmatch


def enqueue_never_commits():
    from reliq_store.storage.sqlite.backend import SqliteBackend

    if "enqueue" in sys.orig_argv:
        SqliteBackend._commit = lambda backend: None


def one_verb_never_syncs():
    if sys.orig_argv[2:3] != [os.environ["PLANTED_VERB"]]:
        return
    from reliq_store.storage.sqlite.library import sqlite3

    def ignore_the_setting(action, name, *_):
        is_it = action == sqlite3.SQLITE_PRAGMA and name == "synchronous"
        return sqlite3.SQLITE_IGNORE if is_it else sqlite3.SQLITE_OK

    def connect(*args, real=sqlite3.connect, **options):
        connection = real(*args, **options)
        connection.execute("PRAGMA synchronous = OFF")
        connection.set_authorizer(ignore_the_setting)
        return connection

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


def a_later_attempt_gets_no_input():
    from reliq_cli.process import environment

    environment.with_stdin = lambda database, command, data: command


def a_pipe_is_not_given_again():
    from reliq_cli.foreground.stdin import Stream

    Stream.give = lambda stream, spawn, may_repeat: spawn._replace(stdin=None)


def files_in_use_are_deleted():
    from reliq_store.features.variables import needs

    needs._unneeded = lambda view, paths: list(paths)


def variables_are_stored():
    from reliq_store.features.variables import needs

    def add(change, *rest, real=needs.add):
        change.sql.run("REPLACE INTO reliq_meta VALUES ('variables', ?)", (str(os.environ),))
        real(change, *rest)

    needs.add = add


def _never_sync(pattern):
    def fsync(descriptor, real=os.fsync):
        if not fnmatch(os.readlink(f"/proc/self/fd/{descriptor}"), pattern):
            real(descriptor)

    os.fsync = fsync


def a_folder_of_variables_is_never_synced():
    _never_sync(f"*-variables-{os.geteuid()}")


def variables_are_never_synced():
    _never_sync("*-variables-*/*")


def a_rename_is_never_synced():
    _never_sync("*/out")


def a_draft_is_never_synced():
    _never_sync("*/out/*")


def a_map_prints_before_its_commit():
    from reliq_cli.worker.mapping.sink import MapSink

    def record(sink, change, tick, real=MapSink.record, take=MapSink.take):
        real(sink, change, tick)
        take(sink, tick)
        while sink.printer.printed < sink.tally.done:
            time.sleep(0.01)
        sink.printer._stdout.flush()

    MapSink.record, MapSink.take = record, lambda sink, tick: None


def a_map_puts_its_commit_off():
    from reliq_cli.worker.loop import Worker
    from reliq_cli.worker.mapping import prefetching

    def try_tick(worker, real=Worker._try_tick):
        if not getattr(worker._runner, "_waiting", None):  # Else a routine one would record them.
            real(worker)

    Worker._try_tick = try_tick
    prefetching.LONGEST_UNRECORDED_SECONDS = prefetching._LONGEST_WAIT_SECONDS = 3600
    prefetching.PrefetchingRunner.wanted = lambda *_, is_short: (100, 0)


def an_answered_question_takes_another():
    from reliq_store.features.steps import questions

    questions.is_asking = lambda view, message, step: True


def notices_are_posted_twice():
    from reliq_store.features.alerts import notices

    post = notices.post
    notices.post = lambda *given, **options: post(*given, **options) + post(*given, **options)


def _newest_migration():
    from reliq_store.storage import migrations

    scripts = migrations.scripts("sqlite")
    return scripts[max(scripts)]


def a_migration_commits_halfway():
    if "migrate" in sys.orig_argv:
        statements = _newest_migration()
        early = next(n for n, each in enumerate(statements, 1) if "CREATE TABLE" in each)
        statements[early:early] = ["COMMIT", "BEGIN"]


def a_migration_drops_steps():
    if "migrate" in sys.orig_argv:
        _newest_migration().append("DELETE FROM reliq_steps")


def a_migration_drops_names():
    if "migrate" in sys.orig_argv:
        _newest_migration().append("UPDATE reliq_messages SET name = NULL")


def a_migration_is_never_synced():
    os.environ["PLANTED_VERB"] = "migrate"
    one_verb_never_syncs()


globals()[os.environ["PLANTED_BUG"]]()
