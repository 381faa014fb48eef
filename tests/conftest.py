import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from reliq_store.storage.database import Database
from reliq_store.storage.migrations import runner
from support.command import Reliq
from support.fork_server import creating_at_once, shun_other_sqlite
from support.stores import open_store

pytest_plugins = ["support.in_process", "support.postgres", "support.surroundings"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Those under tests/ that can take longest come first. The rest are nearly all quick.
SLOW_FIRST = ("torture/", "cli/test_", "test_", "crash/", "upgrade/", "store/storage/", "cli/")
SLOW_FIXTURES = {"reliq_on_each", "postgres_cluster", "torture_support"}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, as tests spend about half of their time waiting."""
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return 2 * (cores or 1) + 1


def pytest_configure(config):
    shun_other_sqlite()
    config.addinivalue_line("markers", "direct(why): never goes through the pooler of PGBOUNCER=1")
    # Hypothesis asks the collector who holds its generator, and the holder is frozen, below.
    config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random` was passed")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is collected lasts for the whole run, so it is not worth searching for garbage."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


def pytest_itemcollected(item):
    """Marks as slow, for `make check` to leave out, what runs real commands or needs a server."""
    used = set(item.fixturenames)
    on_postgres = hasattr(item, "callspec") and item.callspec.params.get("location") == "postgres"
    if on_postgres or used & SLOW_FIXTURES or ("reliq" in used and "inside" not in used):
        item.add_marker("slow")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Each process takes one stretch of the list, so each stretch gets a share of the slow tests.

    A slow test that started last would keep the run going while the other cores had nothing to do.
    """
    if processes := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0)):
        ordered = sorted(items, key=_rank)
        items[:] = [item for start in range(processes) for item in ordered[start::processes]]


def _rank(item):
    path = item.nodeid.removeprefix("tests/")
    ranks = (rank for rank, prefix in enumerate(SLOW_FIRST) if path.startswith(prefix))
    return next(ranks, len(SLOW_FIRST))


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a new store can be made, on each backend in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "reliq.db")


@pytest.fixture
def store(location):
    with open_store(location) as opened:
        yield opened


@pytest.fixture
def database(store) -> Database:
    """The internals under `store`."""
    return store._database


@pytest.fixture(scope="session")
def _creating_at_once():
    return creating_at_once(runner.run)


@pytest.fixture
def quick_stores(_creating_at_once, monkeypatch):
    """For a test that makes many, and is not about how they are made."""
    monkeypatch.setattr(runner, "run", _creating_at_once)


@pytest.fixture
def reliq(tmp_path):
    """The installed command, on a SQLite store of its own."""
    with Reliq(str(tmp_path / "reliq.db"), tmp_path) as command:
        yield command


@pytest.fixture
def reliq_on_each(location, tmp_path):
    """The installed command, on each backend in turn."""
    with Reliq(location, tmp_path, is_relayed="://" in location) as command:
        yield command
