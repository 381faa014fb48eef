"""The hot queries keep to their partial indexes, so a turn costs the same in a crowded store."""

import re

import pytest

from reliq_store import Store
from reliq_store.features import table
from reliq_store.features.workers import backlog
from reliq_store.features.workers import tick as ticks
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import new_token
from reliq_store.queue import plain, queues, timers
from reliq_store.queue.claim import CANDIDATES
from reliq_store.storage.sqlite.dialect import translate
from support.rig import scope_of
from support.work import server_counts, work_of

CROWD = 2000
MESSAGES = "SELECT * FROM reliq_messages WHERE "
HOT_QUERIES = [
    (MESSAGES + CANDIDATES, ("q", "", 10), {"reliq_claimable"}),
    (plain.CANDIDATES, ("q", "", 10), {"reliq_claimable"}),
    (MESSAGES + timers.DUE, (0,), {"reliq_timers"}),
    (MESSAGES + timers.LAPSED_LEASES, (0,), {"reliq_leases"}),
    (MESSAGES + timers.EXPIRED, (0,), {"reliq_expiries"}),
    (
        timers.look_ahead_query(table._TIMERS),
        (),
        {
            "reliq_holder_leases",
            "reliq_policy_requests",
            "reliq_leases",
            "reliq_open_transactions",
            "reliq_expiries",
            "reliq_timers",
        },
    ),
]


def indexes_used(change, query, parameters):
    if change.sql.spans_hosts:
        before = server_counts(change.sql, "numscans")
        change.sql.rows(query, parameters)
        # SQLite's plans name no index for these two tables, which it reads in their own order.
        by_row_id = {"reliq_outbox_pkey", "reliq_chores_pkey"}
        return set(server_counts(change.sql, "numscans") - before) - by_row_id
    plan = str(change.sql.rows(f"EXPLAIN QUERY PLAN {translate(query)[0]}", parameters))
    assert "TEMP B-TREE" not in plan
    return set(re.findall(r"INDEX (\w+)", plan))


def work_of_one_message(store, database, **options):
    """From its claim to its end."""
    message_id, scope = store.enqueue("q", "body", **options), scope_of(database)
    database.write(scope.holder.hold)
    claiming = ticks.TickRequest(new_token(), free_slots=1)
    tick, claim_cost = database.write(work_of, ticks.run_tick, scope, claiming)
    ((claim,),) = tick.batches
    assert claim.message.id == message_id
    ending = claiming._replace(endings=[(claim.message, Outcome(outcomes.SUCCEEDED))])
    _, end_cost = database.write(work_of, ticks.run_tick, scope, ending)
    return claim_cost + end_cost + database.write(work_of, backlog.has_unfinished, scope)[1]


def steady_work(store, database):
    # PostgreSQL's first passes also clear away the index entries of rows that have moved on.
    return sum(
        min(work_of_one_message(store, database, **options) for _ in range(3))
        for options in ({}, {"key": "key", "group": "group"})
    )


def add_crowd(store, size):
    store.enqueue_many("q", ["finished"] * size)
    store.ack(*store.receive("q", limit=size))
    store.enqueue_many("q", ["delayed"] * size, delay="1d", ttl="2d")
    store.enqueue_many("q", ["blocked"] * size, group="stuck")
    store.enqueue_many("paused", ["paused"] * size)


@pytest.mark.parametrize("statistics", ["none", "stale"])
def test_a_crowd_changes_neither_plans_nor_work(store, database, statistics):
    store.set_queue("q", handler="true")
    store.set_queue("paused", handler="true")
    database.write(queues.pause, "paused", None)
    store.enqueue("q", "head", group="stuck", delay="1d")
    add_crowd(store, 2)
    if statistics == "stale" and database.backend.spans_hosts:
        database.backend.vacuum()
    alone = steady_work(store, database)
    add_crowd(store, CROWD)
    assert steady_work(store, database) <= 1.2 * alone + 20
    for query, parameters, indexes in HOT_QUERIES:
        assert database.write(indexes_used, query, parameters) == indexes, query


def test_idle_queues_add_no_work(store, database):
    store.set_queue("q", handler="true")
    alone = steady_work(store, database)
    idle = [(f"{letter}{n}", '{"handler":["true","/"]}') for letter in "az" for n in range(500)]
    database.write(lambda change: change.sql.insert("reliq_queues", ("name", "settings"), idle))
    assert steady_work(store, database) <= 1.2 * alone + 20


def test_sqlite_compiles_no_statement_again_for_each_message(tmp_path):
    """It would, if a partial index compared a constant with a column that a statement binds."""
    with Store.open(tmp_path / "store.db") as store:
        store.set_queue("q", handler="true")
        database, compiled = store._database, []
        database.backend.connection.set_authorizer(lambda *asked: compiled.append(asked) or 0)
        scope = scope_of(database)
        for _ in range(3):
            compiled.clear()
            message_id, request = store.enqueue("q", "body"), ticks.TickRequest(new_token(), 1)
            ((claim,),) = database.write(ticks.run_tick, scope, request).batches
            assert claim.message.id == message_id
        assert compiled == []
