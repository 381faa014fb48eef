"""Turning outbox rows into messages, beside storing as many from Python."""

import sqlite3
from contextlib import closing

from bench.measuring import BODY, QUEUE, TEXT, rates, require, seconds_of
from reliq_store import Store


def to_messages(run):
    count = run.scaled(100_000)

    def rate(store, work):
        seconds = seconds_of(work)
        require("stored", store.count(), count)
        return count / seconds

    def from_rows():
        path = run.new_path()
        with Store.open(path) as store:
            with closing(sqlite3.connect(path)) as application, application:
                insert = "INSERT INTO reliq_outbox (queue, body) VALUES (?, ?)"
                application.executemany(insert, [(QUEUE, TEXT)] * count)
            return rate(store, lambda: store.receive("another queue"))

    def from_python():
        with Store.open(run.new_path()) as store:
            return rate(store, lambda: store.enqueue_many(QUEUE, [BODY] * count))

    found = run.in_turn({"rows": from_rows, "python": from_python})
    work = f"Outbox rows to messages, {count:,}"
    yield rates(work, found["rows"], "`Store.enqueue_many`", found["python"], 0.5)
