import pytest

from reliq_store import Unavailable
from reliq_store.opening import open_database
from reliq_store.reports import wait


def test_wait_times_out_while_another_writer_holds_an_overdue_timer(reliq_on_each, outsider):
    message_id = reliq_on_each.store.enqueue("q", "x", delay=0.001)
    with outsider.transaction():
        outsider.execute("SELECT 1 FROM reliq_messages FOR UPDATE")
        reliq_on_each("wait", message_id, "--timeout", "200ms", status=75)


@pytest.mark.parametrize("held", ["outbox", "group q\ng"])
def test_wait_times_out_while_the_outbox_cannot_be_collected(
    store, location, outsider, monkeypatch, held
):
    monkeypatch.setattr(wait, "_LEAST_WRITE_SECONDS", 0.05)
    outsider.execute("INSERT INTO reliq_outbox (queue, body, group_name) VALUES ('q', 'x', 'g')")

    def frozen(change):
        change.sql.lock([held])
        with pytest.raises(Unavailable, match=r"still in the outbox|locked for 0\.[0-9]+s"):
            store.wait(queue="q", timeout=0.1)

    with open_database(location) as other:
        other.write(frozen)
