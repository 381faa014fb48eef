import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from reliq_store import Store
from reliq_store.storage.database import Database
from support.command import Reliq

pytest_plugins = ["support.in_process", "support.postgres", "support.release"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than the cores, as tests spend about half of their time waiting."""
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return 2 * (cores or 1) + 1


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


@pytest.fixture(autouse=True)
def _away_from_real_stores(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("RELIQ_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where a new store can be made, on each backend in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "reliq.db")


@pytest.fixture
def store(location):
    with Store.open(location) as opened:
        yield opened


@pytest.fixture
def database(store) -> Database:
    """The internals under `store`."""
    return store._database


@pytest.fixture
def reliq(tmp_path):
    """The installed command, on a SQLite store of its own."""
    with Reliq(str(tmp_path / "reliq.db"), tmp_path) as command:
        yield command


@pytest.fixture
def reliq_on_each(location, tmp_path):
    """The installed command, on each backend in turn."""
    with Reliq(location, tmp_path) as command:
        yield command
