"""An await without a key, in a queue that has a backlog of keyed messages."""

import random
from itertools import count

import pytest

from reliq_store import Store
from reliq_store.admin.moving import move
from reliq_store.features.steps import waiting
from reliq_store.features.steps.checkpoints import Place
from reliq_store.features.steps.waiting import Wait
from reliq_store.features.waits import answers, waits
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.receipts import parse_receipt
from support.work import work_of

_NUMBERS = count()


def add_keyed(database, size, priority=0):
    drafts = [(b"keyed", str(next(_NUMBERS)), None, None) for _ in range(size)]
    database.write(enqueue, Envelope("answers", priority=priority), [drafts])


@pytest.fixture
def take(rig):
    """Returns the next answer, or b"" if there is none, and what that cost."""
    rig.store.enqueue("scripts", b"")
    (message,) = rig.store.receive("scripts", lease="1000d")
    arguments = (Place(parse_receipt(message.receipt)), Wait(0, queue="answers"), None)

    def take():
        reached, cost = rig.database.write(work_of, waiting.begin, *arguments)
        return reached.stdout, cost

    return take


def test_the_backlog_is_read_only_once(rig, take):
    def cost():
        take()
        rig.store.enqueue_many("other", [b""] * 500)
        rig.store.enqueue("answers", b"yes")
        (body, found), (nothing, missed) = take(), take()
        assert (body, nothing) == (b"yes", b"")
        return found + missed

    alone = cost()
    add_keyed(rig.database, 1000)
    add_keyed(rig.database, 1000, priority=1)
    assert cost() <= 2 * alone + 20


@pytest.mark.parametrize("seed", range(2))
def test_answers_come_in_claim_order_however_they_become_ready(rig, take, monkeypatch, seed):
    monkeypatch.setattr(answers, "BACKLOG", 1)
    store, chance = rig.store, random.Random(seed)

    def send(queue="answers", **options):
        return store.enqueue(queue, b"%d" % next(_NUMBERS), priority=priority, **options)

    def delayed():
        send(delay=10)
        return lambda: rig.elapse(10)

    def staged():
        (tx := store.transaction()).enqueue("answers", b"%d" % next(_NUMBERS), priority=priority)
        return tx.commit

    def replayed():
        store.cancel(message_id := send())
        return lambda: store.replay(message_id)

    def moved():
        ids = [send("elsewhere")]
        return lambda: rig.database.write(
            lambda change: move(change, change.locked(ids), to="answers", staying={})
        )

    def grouped():
        head = send(key=(name := str(next(_NUMBERS))), group=name)
        send(group=name)
        return lambda: store.cancel(head)

    def dependent():
        send(needs_finished=[parent := send("parents")])
        return lambda: store.cancel(parent)

    for arrive_later in [delayed, staged, replayed, moved, grouped, dependent, lambda: send] * 3:
        priority = chance.randint(-1, 1)
        arrive = arrive_later()
        add_keyed(rig.database, 2, chance.randint(-1, priority))
        assert take()[0] == b""
        arrive()
        priority = chance.randint(-1, 1)
        send()
        ready = [m for m in store.list("answers", state="ready") if m.key is None]
        expected = [m.body for m in sorted(ready, key=lambda m: (-m.priority, m.id))]
        assert len(expected) == 2
        assert [take()[0], take()[0]] == expected


def test_an_answer_that_commits_after_the_cursor_has_passed_its_id_is_found(postgres_url):
    with Store.open(postgres_url) as store, Store.open(postgres_url) as sender:
        database = store._database
        database.write(waits.begin_use, for_queue=True)
        store.set_queue("answers", retries=1)

        def send_slowly(change):
            sent = enqueue(change, Envelope("answers"), [[(b"yes", None, None, None)]])
            add_keyed(database, answers.BACKLOG)
            database.write(answers.pass_keyed, "answers")
            return sent.ids

        ids = sender._database.write(send_slowly)
        assert [database.read(answers.next_answer, "answers", "").id] == ids
