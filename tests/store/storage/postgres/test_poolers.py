"""Through PgBouncer, pooling by transaction."""

import psycopg
import pytest

from reliq_store import Store, StoreFailure
from support.postgres import pgbouncer

pytestmark = pytest.mark.direct("it has a pooler of its own")


@pytest.fixture
def pooled(postgres_cluster, postgres_url):
    with pgbouncer(postgres_cluster, postgres_url.rpartition("%3D")[2], pool_size=1) as url:
        yield url


def test_a_waiter_leaves_no_listen_behind_and_still_finds_work(pooled, threads):
    with Store.open(pooled) as store, Store.open(pooled) as other:
        assert store.receive("q", wait=0.3) == []
        received = threads.submit(store.receive, "q", wait=60)
        other.enqueue("q", "x")
        assert [message.body for message in received.result()] == [b"x"]
    with psycopg.connect(pooled, autocommit=True) as stranger:
        assert stranger.execute("SELECT pg_listening_channels()").fetchall() == []


def test_a_refusal_that_is_for_good_is_no_outage(pooled):
    with pytest.raises(StoreFailure, match="no such database"):
        Store.open(pooled + "-typo")
    with pytest.raises(StoreFailure, match="startup"):
        Store.open(pooled + "?options=-cwork_mem%3D1MB")
