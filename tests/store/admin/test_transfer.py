import io
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_store import Conflict, InvalidInput, Store
from reliq_store.admin.transfer import kinds
from reliq_store.admin.transfer.exporting import spooled
from reliq_store.admin.transfer.importing import import_into
from reliq_store.model import limits
from reliq_store.model.rows import StoredCommand
from reliq_store.opening import open_database
from reliq_store.queue.drafts import Envelope, make_draft
from reliq_store.queue.enqueue import enqueue
from reliq_store.reports import inspection
from stores.make_sample import fill
from support.contents import contents, exported, imported, no_progress
from support.rig import check_in

pytestmark = pytest.mark.usefixtures("quick_stores")

SAMPLE = (Path(__file__).parents[2] / "stores" / "format-1.jsonl").read_bytes()
RECORDS = [json.loads(line) for line in SAMPLE.splitlines()]


def joined(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def edited(kind, where=lambda record: True, **fields):
    """The sample with one record changed, and that record's line."""
    at = next(n for n, r in enumerate(RECORDS) if r["type"] == kind and where(r))
    return joined([*RECORDS[:at], RECORDS[at] | fields, *RECORDS[at + 1 :]]), at + 1


def test_export_then_import_gives_an_identical_store(store, database, location, tmp_path):
    """Each backend is the source once and the target once."""
    fill(store)
    saved = StoredCommand(["true"], "/", {}, variables="/saved/elsewhere-0")
    database.write(enqueue, Envelope("later", command=saved), [[make_draft("")]])
    store.enqueue("large", os.urandom(1 << 20) * 5)
    store.enqueue_many("many", [b"x"] * 1200)
    assert all(contents(database).values()), "the sample must leave no table empty"

    imported(str(tmp_path / "copy.db"), exported(database))
    with open_database(tmp_path / "copy.db") as copy:
        assert contents(copy, without=["route"]) == contents(database, without=["route"])
        back = exported(copy)
    before = contents(database)

    def empty(change):
        for table in before.keys() - {"last ids"} | {"reliq_bodies"}:
            change.sql.run(f"DELETE FROM {table}")

    database.write(empty)
    imported(location, back)
    assert contents(database) == before


def test_an_import_has_the_lanes_and_ids_of_its_new_home(location):
    last_ids = RECORDS[0]["last_ids"]
    assert last_ids["message"] > max(r["id"] for r in RECORDS if r["type"] == "message")
    imported(location, SAMPLE)
    with Store.open(location) as store:
        query = "SELECT DISTINCT route FROM reliq_messages"
        routes = {route for (route,) in store._database.read(lambda view: view.sql.rows(query))}
        assert routes == ({"", "*", "sample-host"} if "://" in location else {"", "*"})
        assert store.enqueue("q", b"new") == last_ids["message"] + 1
        assert store.transaction().id == f"tx-{last_ids['transaction'] + 1}"


def test_an_export_is_one_state_though_others_write(store, database, location):
    store.enqueue_many("q", [b"x"] * 1200)
    before = exported(database).splitlines()[1:]
    with Store.open(location) as other:

        def meddle(done, total):
            other.ack(*other.receive("q"))
            other.enqueue("new", b"x")

        with spooled(database, meddle) as spool:
            assert spool.read().splitlines()[1:] == before
        assert other.count("new") > 3


def test_only_an_empty_store_is_imported_into(store, database, location):
    class Overtaken(io.BytesIO):
        def readline(self, size):
            if not store.count():
                store.enqueue("q", b"came first")
            return super().readline(size)

    with pytest.raises(Conflict, match="not empty"):
        import_into(location, Overtaken(SAMPLE), no_progress, no_progress)
    assert store.count() == 1
    with pytest.raises(Conflict, match="not empty"):
        import_into(location, None, no_progress, no_progress)


def test_an_import_that_is_interrupted_leaves_nothing(database, location):
    before = contents(database)

    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_into(location, io.BytesIO(SAMPLE), no_progress, interrupt)
    assert contents(database) == before


def test_a_truncated_export_is_refused_and_makes_no_store(tmp_path):
    for length in [*range(600, len(SAMPLE), 1499), len(SAMPLE) - 2, SAMPLE.rindex(b'{"type"')]:
        with pytest.raises(InvalidInput, match="truncated"):
            imported(str(tmp_path / "new.db"), SAMPLE[:length])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ((b"", None), "empty"),
        ((b"SQLite format 3\0", 1), "not the header"),
        ((SAMPLE.decode().encode("utf-16"), 1), "not the header"),
        ((edited("reliq-export", version=4)[0], None), "version 4.*upgrade"),
        (edited("reliq-export", last_ids={}), "last_ids"),
        ((joined(RECORDS[:-2] + RECORDS[-1:]), len(RECORDS) - 1), "header says"),
        ((SAMPLE + SAMPLE, len(RECORDS) + 1), "more after the end"),
        (edited("task", type="errand"), "'errand' is not a type"),
        (edited("message", colour="red"), "unknown field, 'colour'"),
        (edited("message", state="lost"), "state: 'lost' is not one of"),
        (edited("message", body=None), "body: it is missing"),
        (edited("message", body={"base64": "!"}), "body"),
        (edited("message", created_at="2030-01-01"), "created_at"),
        (edited("message", lambda r: r["id"] == 3, id=1), "an earlier message has the same id"),
        (edited("queue", settings={"retries": "many"}), "settings"),
        (edited("queue", settings={"handler": "./a"}), "a handler and its folder"),
        ((edited("session", tx=99)[0], None), "don't fit together"),
        ((edited("attempt", message=99)[0], None), "don't fit together"),
        ((edited("message", queue="nowhere")[0], None), "don't fit together"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_export_is_refused_by_line_and_cause(tmp_path, case, expected):
    data, line = case
    with pytest.raises(InvalidInput, match=(f"^line {line}: " if line else "") + f".*{expected}"):
        imported(str(tmp_path / "new.db"), data)
    assert not list(tmp_path.iterdir())


def test_an_export_may_be_saved_with_a_bom_crlf_and_blank_lines(tmp_path):
    imported(str(tmp_path / "a.db"), b"\xef\xbb\xbf" + SAMPLE.replace(b"\n", b"\r\n\r\n"))
    imported(str(tmp_path / "b.db"), SAMPLE)
    with open_database(tmp_path / "a.db") as saved, open_database(tmp_path / "b.db") as plain:
        assert contents(saved) == contents(plain)


def test_a_duplicate_is_found_by_its_line_among_bodies_of_all_sizes(tmp_path):
    with Store.open(tmp_path / "a.db") as store:
        store.enqueue_many("q", ["large" * 1000, "small", "large" * 1000, "small"])
        records = [json.loads(line) for line in exported(store._database).splitlines()]
    at = next(n for n, record in enumerate(records) if record.get("id") == 3)
    records[at]["id"] = 2
    with pytest.raises(InvalidInput, match=f"^line {at + 1}: an earlier message has the same id"):
        imported(str(tmp_path / "new.db"), joined(records))


def test_a_worker_that_idles_leaves_a_store_empty(database, location):
    check_in(database, 30)
    assert imported(location, SAMPLE)


def test_large_bodies_are_read_a_few_at_a_time(tmp_path):
    with Store.open(tmp_path / "a.db") as store:
        store.enqueue_many("q", [b"x" * (limits.BODY_BYTES // 5)] * 3)
        sizes = store._database.read(lambda view: [len(p) for p in kinds.MESSAGE.pages(view)])
    assert sizes == [1, 1, 1]


odd_values = st.sampled_from(
    [None, True, 0, 1, 2, -1, 2**63, 0.5, "", "x", "\0", "\ud800", [], [[]], {}, {"a": 1}]
)
values_in_use = st.sampled_from([value for record in RECORDS for value in record.values()])
places = st.sampled_from([(n, name) for n, record in enumerate(RECORDS) for name in record])


@settings(max_examples=80)
@given(places, odd_values | values_in_use)
def test_an_altered_export_is_refused_or_gives_a_usable_store(tmp_path_factory, place, value):
    at, name = place
    path = tmp_path_factory.mktemp("altered") / "new.db"
    try:
        imported(
            str(path), joined([*RECORDS[:at], RECORDS[at] | {name: value}, *RECORDS[at + 1 :]])
        )
    except InvalidInput:
        assert not path.exists()
        return
    with open_database(path) as database:
        records = [json.loads(line) for line in exported(database).splitlines()]
        assert len([record for record in records if record["type"] != "holder"]) == len(RECORDS)
        for message_id in [record["id"] for record in records if record["type"] == "message"]:
            database.read(inspection.inspect, message_id)


def test_a_notice_with_the_largest_headers_can_be_imported(store, database, tmp_path):
    store.enqueue("a", "x", headers={"h": "x" * (limits.HEADER_BYTES - 10)}, reply_to="replies")
    store.ack(*store.receive("a"))
    imported(str(tmp_path / "copy.db"), exported(database))
    with Store.open(tmp_path / "copy.db") as copy:
        assert len(json.dumps(copy.receive("replies")[0].headers)) > limits.HEADER_BYTES
