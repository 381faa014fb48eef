"""Processes that go on running while their own files are replaced."""

import shutil
import signal
from pathlib import Path

import pytest

import reliq_cli
import reliq_store
from support.command import wait_until
from support.samples import outside

PACKAGES = [Path(package.__file__).parent for package in (reliq_cli, reliq_store)]
HANDLER = """
def handle(message):
    print("got", message.body.decode())
    if message.body == b"bad":
        raise KeyError(message.id)
    return {"id": message.id}
"""
STAGE_SQL = "reliq tx sql 'CREATE TABLE orders (n INTEGER)'"


def install(packages, folder):
    """As pip does: the old files go. `folder` comes first on the process's path."""
    shutil.rmtree(folder, ignore_errors=True)
    for package in packages:
        shutil.copytree(package, folder / package.name)
    return {"PYTHONPATH": str(folder)}


def stop(worker):
    worker.send_signal(signal.SIGTERM)
    assert b"Traceback" not in worker.communicate()[1]
    assert worker.returncode == 0


def test_a_worker_needs_none_of_its_files_once_it_has_started(reliq_on_each):
    reliq, store, site = reliq_on_each, reliq_on_each.store, reliq_on_each.folder / "site"
    store.set_queue("q", handler="cat", downtime=["0 0 29 2 * for 1s"])
    store.set_queue("tx", handler=STAGE_SQL, delivery="exactly-once")
    worker = reliq.start("worker", env=install(PACKAGES, site))
    assert store.wait(store.enqueue("q", "first"), timeout=60)
    assert store.wait(store.enqueue("q", "second"), timeout=60)
    shutil.rmtree(site)

    parent = store.enqueue("tx", "x", reply_to="q")
    assert store.wait(store.enqueue("q", "child", needs=[parent]), timeout=60)
    store.transaction().enqueue("q", "never")
    outside(reliq.location, "UPDATE reliq_transactions SET expires_at = 1 WHERE expires_at > 0")
    store.set_schedule("job", "every 1s", command=["true"], alert_to="q")
    wait_until(lambda: store.count("schedule/job", state="done"))
    wait_until(lambda: not store.count("q", state="staged"))
    stop(worker)


@pytest.mark.parametrize("kept", [[], ["--record"]])
def test_a_retry_needs_none_of_its_files_once_it_has_waited(reliq, kept):
    site = reliq.folder / "site"
    script = 'test "$RELIQ_ATTEMPT" = 1 || rm -rf site; exit 7'
    call = ("retry", *kept, "--retries", 2, "--interval", "0.5s", "--backoff", "fixed")
    done = reliq(*call, "--", "sh", "-c", script, env=install(PACKAGES, site), status=7)
    assert "gave up after 3 attempts" in done.err
