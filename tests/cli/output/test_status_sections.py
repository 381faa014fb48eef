"""`status` shows people only the sections that have something in them."""

from reliq_store.reports.status_records import Status


def test_a_store_with_only_queues_shows_only_their_table(reliq, inside):
    reliq.store.enqueue("mail", "later", delay="1h")
    assert [line.split()[0] for line in inside("status").out.splitlines()] == ["QUEUE", "mail"]


def test_a_section_appears_with_its_first_member(reliq, inside):
    reliq.store.once("seed", lambda _: None)
    assert inside("status").out.splitlines() == ["No queues.", "", "Tasks         1 done"]
    reliq.store.transaction()
    labels = [line.split()[0] for line in inside("status").out.splitlines()[2:]]
    assert labels == ["Transactions", "Tasks"]


def test_json_keeps_the_keys_of_empty_sections(reliq, inside):
    reliq.store.enqueue("mail", "later", delay="1h")
    document = inside.json("status")
    assert (document["workers"], document["transactions"], document["tasks"]) == ([], [], {})
    assert document.keys() == Status.__dataclass_fields__.keys()
