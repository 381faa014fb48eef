"""A `retry` whose store is lost for a while."""

import signal
import subprocess
import sys

import pytest

from support.proxy import AFTER, BEFORE

FAILS_ONCE = "echo >> tries; [ $(wc -l < tries) -gt 1 ]"


@pytest.fixture
def reliq(reliq_on_each):
    assert reliq_on_each.store.count() == 0
    return reliq_on_each


def read_until(process, text):
    assert any(text.encode() in line for line in process.stderr)


@pytest.mark.parametrize("how", [BEFORE, AFTER])
@pytest.mark.direct("the proxy stands before the server")
def test_losing_each_commit_once_repeats_no_attempt(reliq, location, proxy, how):
    drops = iter([None, *[how, None] * 3])  # after the start: a failure, a claim and a success
    proxy.decide = lambda: next(drops, None)
    options = ("--db", proxy.url_for(location), "--retries", 1, "--interval", 0, "--capture")
    assert reliq("retry", *options, "--", "sh", "-c", f"echo x; {FAILS_ONCE}").out == "x\n"
    assert (proxy.drops, (reliq.folder / "tries").read_text()) == ([how] * 3, "\n\n")
    assert reliq.store.count() == 0


@pytest.mark.direct("the proxy stands before the server")
def test_a_call_with_no_retries_left_does_not_wait_for_ever(reliq, location, proxy):
    start = iter([None])
    proxy.decide = lambda: next(start, BEFORE)
    impatient = """import runpy, reliq_store.storage.database as database
database.PATIENCE_SECONDS = 0
runpy.run_module("reliq_cli", run_name="__main__")"""
    words = ["retry", "--db", proxy.url_for(location), "--retries", "0", "--", "false"]
    done = subprocess.run(
        [sys.executable, "-c", impatient, *words], capture_output=True, timeout=60, check=False
    )
    assert (done.returncode, b"the command ran (exit:1)" in done.stderr) == (6, True)


@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("signal", 143), ("ttl", 124)])
@pytest.mark.direct("PgBouncer refuses clients for a while after its server was down")
def test_an_outage_between_attempts_is_waited_out(reliq, postgres_cluster, ending, status):
    reliq.store.pause("q")
    ttl = "2s" if ending == "ttl" else "1h"
    call = reliq.start("retry", "-q", "q", "--ttl", ttl, "--", "true")
    read_until(call, "waiting to start")
    postgres_cluster.stop()
    try:
        read_until(call, "waiting for it")
        if ending == "signal":
            call.send_signal(signal.SIGTERM)
        if ending != "return":
            call.wait()
    finally:
        postgres_cluster.start()
    reliq.store.resume("q")
    assert call.wait() == status
