"""The peers' queues, each checked to sync every commit as reliq does."""

import huey
import persistqueue
import simplebroker

from bench.measuring import QUEUE, TEXT, require

_SYNCHRONOUS_FULL = 2


def _require_syncs(peer, connection):
    (level,) = connection.execute("PRAGMA synchronous").fetchone()
    require(f"{peer}'s PRAGMA synchronous", level, _SYNCHRONOUS_FULL)


def open_huey(path):
    app = huey.SqliteHuey(QUEUE, filename=str(path), fsync=True, results=False)
    _require_syncs("huey", app.storage.conn)
    return app


def open_persist_queue(path):
    queue = persistqueue.SQLiteAckQueue(str(path.parent), auto_commit=True)
    _require_syncs("persist-queue", queue._putter)  # It leaves the level to SQLite's build.
    return queue


def open_simplebroker(path, name=QUEUE):
    queue = simplebroker.Queue(name, db_path=str(path), persistent=True)
    with queue.get_connection() as broker:
        _require_syncs("simplebroker", broker._runner.get_connection())
    return queue


def simplebroker_records(queue, count):
    """Its bulk insert leaves the ids to the caller."""
    first = queue.generate_timestamp() + 1
    return [(TEXT, first + offset) for offset in range(count)]
