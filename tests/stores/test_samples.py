"""Each released format must go on opening, whole."""

import json
import shutil
from pathlib import Path

import pytest

from reliq_store import Store
from reliq_store.admin.doctor.checks import examine
from reliq_store.admin.transfer.kinds import KINDS
from reliq_store.model.fingerprints import Fingerprint
from reliq_store.model.states import STATES
from reliq_store.opening import open_database
from reliq_store.storage.backend import FORMAT
from stores.make_sample import COMMAND, EVERY_BYTE, ODD_TEXT, add_users_table
from support.contents import contents, exported, imported, records_of
from support.samples import WRITTEN_BY_0_2, restore

HERE = Path(__file__).parent
FORMATS = [1, 2, 3]


def check_whole(store):
    assert all(store.count(state=state) for state in STATES)
    first = store.get(1)
    assert (first.body, first.headers, first.state) == (EVERY_BYTE, {"to": ODD_TEXT}, "done")
    assert store.get(2).fault == "exit:7"
    assert COMMAND.argv in [store.get(n).command for n in range(1, 10)]
    assert store.enqueue("mail", b"again", key="k1") == 1
    assert not store.once("add-index", pytest.fail, version="1.9")
    store.ack(ack_id="order-1")
    store.join("tx-2").commit()
    store.join("nightly").commit()
    assert [m.body for m in store.receive("out", limit=9)] == [b"staged", b"in a session"]
    orders = store._database.read(lambda view: view.sql.rows("SELECT * FROM orders"))
    assert orders == [(2**62, ODD_TEXT)]


@pytest.mark.parametrize("sample", ["format-1", WRITTEN_BY_0_2, "format-2", "format-3"])
def test_the_sample_store_opens_whole(sample, location, request, tmp_path):
    twin_location = str(tmp_path / "imported.db")
    if "://" in location:
        twin_location = request.getfixturevalue("postgres_cluster").new_store()
    imported(twin_location, (HERE / f"{sample.partition(',')[0]}.jsonl").read_bytes())
    restore(location, sample)
    with Store.open(location) as store, open_database(twin_location) as twin:
        if "://" in location:
            # Unlike a write, it adds nothing to the log.
            assert bool(store._database.backend.migrate(0)) == (sample != f"format-{FORMAT}")
            add_users_table(store)
        assert contents(store._database) == contents(twin)
        check_whole(store)
    assert [finding for finding in examine(location) if finding.level == "damage"] == []


@pytest.mark.parametrize("number", FORMATS)
def test_the_sample_export_imports_whole(number, location):
    sample = (HERE / f"format-{number}.jsonl").read_bytes()
    imported(location, sample)
    with Store.open(location) as store:
        assert records_of(exported(store._database)) == records_of(sample)
        add_users_table(store)
        check_whole(store)


def test_the_sample_of_format_2_keeps_its_schedules_scripts_and_outbox(tmp_path):
    with Store.open(shutil.copy(HERE / "format-2.db", tmp_path)) as store:
        status = store.status()
        assert [schedule.name for schedule in status.schedules] == ["backup", "report", "sync"]
        assert [script.step for script in status.scripts] == ["await/approvals/v1", "sleep", "pay"]
        assert status.outbox == 2


def test_the_newest_sample_has_every_kind_of_record():
    export = (HERE / f"format-{FORMAT}.jsonl").read_bytes()
    found = {json.loads(line)["type"] for line in export.splitlines()}
    assert [kind.name for kind in KINDS if kind.name not in found] == []


def test_the_newest_sample_has_every_fact_of_a_fingerprint():
    records = map(json.loads, (HERE / f"format-{FORMAT}.jsonl").read_bytes().splitlines())
    facts = {name for record in records for name in record.get("fingerprint", ())}
    assert facts == set(Fingerprint._fields)


def test_the_manual_names_every_field_of_the_export():
    manual = (HERE.parent.parent / "man" / "upkeep.md").read_text()
    names = {n for kind in KINDS for n in (kind.name, *(field.name for field in kind.fields))}
    assert [name for name in sorted(names) if f"`{name}`" not in manual] == []
