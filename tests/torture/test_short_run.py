import pytest

from torture.stores import Postgres
from torture.trial import Trial


@pytest.fixture
def postgres(postgres_cluster):
    store = Postgres(postgres_cluster)
    del store.outages["server crash"]  # Other tests share this server.
    return store


@pytest.mark.parametrize(("backend", "kills"), [("sqlite", 40), ("postgres", 15)])
def test_every_guarantee_holds_under_faults(request, tmp_path, backend, kills):
    store = request.getfixturevalue(backend)
    with Trial(store, tmp_path, seed=1) as trial:
        trial.storm(kills)
        assert trial.verdict() == {}
    assert trial.launcher.kills.total() >= kills
    assert set(store.outages) <= set(trial.launcher.other_faults)
    assert any(note.event == "end" for note in trial.evidence.notes)
