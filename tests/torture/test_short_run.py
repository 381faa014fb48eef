import pytest

from support.disk import small_disk
from torture.spawner import Spawner
from torture.stores import Postgres, Sqlite
from torture.trial import Trial


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield disk


@pytest.fixture
def sqlite(disk):
    return Sqlite(disk)


@pytest.fixture
def postgres(disk, postgres_cluster):
    store = Postgres(disk, postgres_cluster)
    del store.outages["server crash"]  # Other tests share this server.
    return store


@pytest.mark.timeout(900)  # It waits for leases and outages, and slows with all else that runs.
@pytest.mark.parametrize(("backend", "faults"), [("sqlite", 80), ("postgres", 30)])
def test_every_guarantee_holds_under_faults(
    request, tmp_path, shim_library, release, backend, faults
):
    store = request.getfixturevalue(backend)
    with Spawner(store, tmp_path, shim_library) as spawner, Trial(spawner, 1) as trial:
        assert trial.upgrade_from(release, growth=4) == {}
        trial.storm(faults)
        assert trial.verdict() == {}
    assert trial.launcher.delivered() >= faults
    assert trial.launcher.faults["SIGKILL", "migrate"]
    assert all(trial.launcher.faults["outage", outage] for outage in store.outages)
    assert any(note.event == "end" for note in trial.evidence.notes)
