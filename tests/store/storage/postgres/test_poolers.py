"""Through PgBouncer, pooling by transaction."""

import os
import shutil
import subprocess
from contextlib import suppress

import psycopg
import pytest

from reliq_store import Store, StoreFailure
from support.command import wait_until
from support.postgres import PASSWORD, free_port

SETTINGS = """
[databases]
jobs = host=127.0.0.1 port={server} dbname=postgres connect_query='SET search_path = {schema}'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = 1
"""


@pytest.fixture
def pooled(postgres_cluster, postgres_url):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no pgbouncer")
    folder, port, schema = postgres_cluster.folder, free_port(), postgres_url.rpartition("%3D")[2]
    (folder / "users").write_text(f'"reliq" "{PASSWORD}"\n')
    (settings := folder / "pgbouncer.ini").write_text(
        SETTINGS.format(server=postgres_cluster.port, schema=schema, port=port, folder=folder)
    )
    url = f"postgresql://reliq@127.0.0.1:{port}/jobs"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    user = ["--user", "postgres"] if os.geteuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *user, settings]) as pooler:
        try:
            wait_until(answers)
            yield url
        finally:
            pooler.kill()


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
