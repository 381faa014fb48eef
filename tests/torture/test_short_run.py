import pytest

from torture.stores import Postgres
from torture.trial import Trial


@pytest.fixture
def postgres(postgres_cluster):
    store = Postgres(postgres_cluster)
    del store.outages["server crash"]  # Other tests share this server.
    return store


@pytest.mark.parametrize(("backend", "faults"), [("sqlite", 60), ("postgres", 15)])
def test_every_guarantee_holds_under_faults(request, tmp_path, shim_library, backend, faults):
    store = request.getfixturevalue(backend)
    with Trial(store, tmp_path, 1, shim_library) as trial:
        trial.storm(faults)
        assert trial.verdict() == {}
    assert trial.launcher.delivered() >= faults
    assert all(trial.launcher.faults["outage", outage] for outage in store.outages)
    assert any(note.event == "end" for note in trial.evidence.notes)
