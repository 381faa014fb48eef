"""An application with its own connection, which keeps orders beside a store and announces them.

As a script, it places orders until it is killed: python application.py LOCATION WAY SEED
"""

import itertools
import random
import sqlite3
import sys
import time

import psycopg

from reliq_store import Store

WAYS = ("driver", "trigger", "library", "sqlalchemy")
_ANNOUNCE = "INSERT INTO reliq_outbox (queue, body) VALUES ('orders', NEW.name)"
_TRIGGER = "CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW WHEN (NEW.way = 'trigger')"


def connect(location):
    if "://" in location:
        return psycopg.connect(location, prepare_threshold=None)  # It may lead through a pooler.
    connection = sqlite3.connect(location, timeout=60, isolation_level="IMMEDIATE")
    connection.execute("PRAGMA wal_autocheckpoint = 0")
    return connection


def insert(connection, table="reliq_outbox", **columns):
    marks = ", ".join(["?" if isinstance(connection, sqlite3.Connection) else "%s"] * len(columns))
    statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
    connection.execute(statement, [*columns.values()])


def create_tables(connection):
    connection.execute("CREATE TABLE orders (name TEXT PRIMARY KEY, way TEXT)")
    if isinstance(connection, sqlite3.Connection):
        connection.execute(f"{_TRIGGER} BEGIN {_ANNOUNCE}; END")
    else:
        body = f"BEGIN {_ANNOUNCE}; RETURN NULL; END"
        connection.execute(f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        connection.execute(f"{_TRIGGER} EXECUTE FUNCTION f()")
    connection.commit()


def _through_driver(location, way):
    connection = connect(location)
    store = Store.open(location) if way == "library" else None

    def place(name):
        insert(connection, "orders", name=name, way=way)
        if way == "driver":
            insert(connection, queue="orders", body=name)
        elif store:
            store.enqueue("orders", name, connection=connection)

    return connection, place


def _through_sqlalchemy(location, way):
    from sqlalchemy import column, create_engine, table
    from sqlalchemy.orm import Session

    dialect = "postgresql+psycopg://" if "://" in location else "sqlite://"
    session = Session(create_engine(dialect, creator=lambda: connect(location)))
    orders = table("orders", column("name"), column("way"))
    outbox = table("reliq_outbox", column("queue"), column("body"))

    def place(name):
        session.execute(orders.insert().values(name=name, way=way))
        session.execute(outbox.insert().values(queue="orders", body=name))

    return session, place


def main(location, way, seed):
    chance = random.Random(seed)
    through = _through_sqlalchemy if way == "sqlalchemy" else _through_driver
    transaction, place = through(location, way)
    for number in itertools.count():
        commits = chance.random() < 0.7
        for item in range(chance.randint(1, 3)):
            place(f"{'kept' if commits else 'undone'} {way} {seed}.{number} {item}")
        time.sleep(chance.random() / 200)  # So that kills find it open, and commits cross.
        (transaction.commit if commits else transaction.rollback)()
        time.sleep(chance.random() / 30)


if __name__ == "__main__":
    main(*sys.argv[1:])
