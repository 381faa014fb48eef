import threading

import pytest

from reliq_store import NotFound, Store
from reliq_store.features.transactions import sessions
from reliq_store.model import limits
from reliq_store.model.selectors import Moment
from reliq_store.queue import removal
from reliq_store.reports import log as journal
from reliq_store.reports.log import Filter


def log(database, **wanted):
    pages = journal.pages(database, Filter(**wanted))
    return [(entry.event, entry.id) for page in pages for entry in page]


def test_a_run_shows_each_message_that_was_not_pruned(store, database):
    ids = store.enqueue_many("a", ["x"] * (limits.BATCH + 5))
    store.ack(*store.receive("a", limit=2))
    database.write(removal.remove, [1])
    assert log(database) == [*(("enqueue", n) for n in ids[1:]), ("claim", 2), ("ack", 2)]
    assert log(database, message_id=limits.BATCH) == [("enqueue", limits.BATCH)]
    with pytest.raises(NotFound):
        log(database, message_id=1)


def test_filters(store, database):
    store.enqueue("mail", "x")
    with store.transaction() as tx:
        tx.enqueue("other", "x")
        tx.rollback()
    between = database.read(lambda view: view.now)
    store.once("task", lambda _: None)
    database.write(sessions.open_session, "s", None)
    store.join("s").commit()
    assert log(database, queues=["m*"]) == [("enqueue", 1)]
    assert log(database, tx=tx.id) == [
        ("begin", None),
        ("stage", 2),
        ("drop", 2),
        ("rollback", None),
    ]
    assert log(database, message_id=2) == [("stage", 2), ("drop", 2)]
    assert log(database, task="task") == [("task", None)] * 2
    assert [event for event, _ in log(database, tx="s")] == ["begin", "commit", "begin"]
    assert log(database, since=Moment(between)) == log(database)[5:]
    for unknown in ({"tx": "tx-99"}, {"task": "none"}):
        with pytest.raises(NotFound):
            log(database, **unknown)


def test_following_busy_writers_misses_and_repeats_nothing(store, database, location):
    def work(queue):
        with Store.open(location) as own:
            for _ in range(25):
                own.enqueue(queue, "x")
                own.ack(*own.receive(queue))

    work("before")
    writers = [threading.Thread(target=work, args=(queue,)) for queue in "abc"]
    for writer in writers:
        writer.start()
    events = {}
    pages = journal.pages(database, Filter(), follow=True)
    while sum(map(len, events.values())) < 300:
        for entry in next(pages):
            events.setdefault(entry.id, []).append(entry.event)
    pages.close()
    for writer in writers:
        writer.join()
    assert list(events.values()) == [["enqueue", "claim", "ack"]] * 100
