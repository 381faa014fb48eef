"""Hosts that differ in their clocks, their names and what they have installed."""

import traceback

import pytest

from reliq_store import InvalidInput, Store, StoreFailure, Unavailable
from support.command import wait_until
from support.postgres import PASSWORD, free_port

NO_PSYCOPG = "import sys; sys.modules['psycopg'] = None"
OTHER_NAME = """
import os
real = os.uname()
os.uname = lambda: os.uname_result((real[0], "elsewhere", *real[2:]))
"""
WRONG_CLOCK = """
import time
real = time.time_ns
time.time_ns = lambda: real() + {hours} * 3600 * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


@pytest.fixture
def reliq(reliq_on_each):
    return reliq_on_each


@pytest.fixture
def host(tmp_path_factory):
    """The environment of a host on which each Python process first runs some code."""

    def environment(code):
        folder = tmp_path_factory.mktemp("host")
        (folder / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": str(folder)}

    return environment


def test_a_clock_that_is_an_hour_off_steals_no_lease_and_loses_none(reliq, host, tmp_path):
    store = reliq.store
    slow, fast = host(WRONG_CLOCK.format(hours=-1)), host(WRONG_CLOCK.format(hours=1))
    leased = store.enqueue("q", "leased")
    store.enqueue("q", "delayed", delay="30m")
    reliq("receive", "q", "--lease", "10m", env=slow)
    assert store.receive("q") == []
    reliq("receive", "q", env=fast, status=3)
    assert (store.get(leased).state, store.get(leased).attempts) == ("running", 1)
    store.once(
        "task",
        lambda _: reliq("once", "task", "--wait", "0", "--", "true", env=fast, status=75),
        lease="10m",
    )

    # The same host does take the delayed message where its own clock is the one that counts.
    in_a_file = {"RELIQ_DB": str(tmp_path / "local.db")}
    reliq.shell("reliq enqueue q body --delay 30m", env=in_a_file)
    assert reliq("receive", "q", "--raw", "--ack", env=in_a_file | fast).out == "body"


def test_a_stored_command_stays_on_its_host_unless_any_host(reliq, host, tmp_path):
    reliq("run", "--later", "--", "touch", "at-home")
    reliq("run", "--later", "--any-host", "--", "touch", "anywhere")
    reliq("worker", "--until-empty", env=host(OTHER_NAME))
    assert (tmp_path / "anywhere").exists()
    assert not (tmp_path / "at-home").exists()
    reliq("worker", "--drain")
    assert (tmp_path / "at-home").exists()


def test_of_several_hosts_one_runs_a_task(reliq, tmp_path):
    script = "echo ran >> runs; until [ -e go ]; do sleep 0.05; done"
    callers = [reliq.start("once", "task", "--", "sh", "-c", script) for _ in range(3)]
    wait_until((tmp_path / "runs").exists)
    (tmp_path / "go").touch()
    assert [caller.wait() for caller in callers] == [0, 0, 0]
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_the_password_is_in_no_output_and_no_stored_row(reliq):
    done = reliq.shell(
        """set -e
        reliq run --keep-env -- false
        reliq --db "$RELIQ_DB" once task --later -- true
        reliq worker -v --drain
        for verb in status doctor export; do reliq $verb; done
        ! reliq backup copy"""
    )
    assert "reliq@127.0.0.1" in done.out + done.err
    assert "pg_dump" in done.err
    assert PASSWORD not in done.out + done.err


@pytest.mark.direct("it changes the URL's port and options")
def test_the_password_is_in_no_error(location, postgres_cluster):
    port = f":{postgres_cluster.port}/"
    for url, error in [
        (location.replace(PASSWORD, "hunter2-wrong"), StoreFailure),
        (location.replace("/postgres?", "/absent?"), StoreFailure),
        (location.replace("search_path%3D", "search_path%3Dno_"), StoreFailure),
        (location.replace(port, f":{free_port()}/"), Unavailable),
        (location.replace(port, f":{free_port()}/") + "&password=hunter2", Unavailable),
        (location.replace(PASSWORD, "hunter2%zz"), InvalidInput),
        (location.replace(PASSWORD, "a@hunter2"), InvalidInput),
        (location.replace(PASSWORD, "hunter2/hunter2"), InvalidInput),
        (location.replace("postgresql:", "postgresql+psycopg:"), InvalidInput),
        (f"{location}&hunter2", InvalidInput),
    ]:
        with pytest.raises(error) as raised:
            Store.open(url)
        assert "hunter2" not in "".join(traceback.format_exception(raised.value, limit=0))
        assert "\n" not in str(raised.value)


def test_without_psycopg_one_line_says_how_to_install_it(reliq, host):
    (line,) = reliq("enqueue", "q", "body", env=host(NO_PSYCOPG), status=1).err.splitlines()
    assert "pip install 'psycopg[binary]'" in line
    assert PASSWORD not in line
