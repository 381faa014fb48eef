"""A store's first wait, beside a write that began while no commit had to look for any."""

from reliq_store import Store
from reliq_store.features.consumers import acks
from reliq_store.queue.receipts import parse_receipt
from support.command import wait_until


def test_a_parent_that_ends_in_such_a_write_releases_its_child(store, location, threads, outsider):
    parent_id = store.enqueue("parents", "x")
    (parent,) = store.receive("parents")
    children = []

    def is_blocked():
        return outsider.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    def ack_late(change):
        children.append(threads.submit(other.enqueue, "children", "x", needs=[parent_id]))
        wait_until(lambda: children[0].done() or is_blocked())
        acks.ack(change, [parse_receipt(parent.receipt)])

    with Store.open(location) as other:
        store._database.write(ack_late)
        assert store.get(children[0].result()).state == "ready"
