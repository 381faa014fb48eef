"""Storing messages from Python, in messages a second."""

from bench import peers
from bench.measuring import BODY, QUEUE, rates, require, seconds_of
from reliq_store import Store


def one_at_a_time(run):
    count = run.scaled(5000)

    def rate(put, stored):
        seconds = seconds_of(lambda: [put(BODY) for _ in range(count)])
        require("stored", stored(), count)
        return count / seconds

    def ours():
        with Store.open(run.new_path()) as store:
            return rate(lambda body: store.enqueue(QUEUE, body), store.count)

    def huey():
        app = peers.open_huey(run.new_path())
        return rate(app.task(name="nothing")(lambda body: None), app.pending_count)

    def persist_queue():
        queue = peers.open_persist_queue(run.new_path())
        return rate(queue.put, queue._count)

    found = run.in_turn({"reliq": ours, "huey": huey, "persist-queue": persist_queue})
    our_rate = found.pop("reliq")
    for peer, theirs in found.items():
        least = 0.75 if theirs == max(found.values()) else None
        yield rates("`Store.enqueue`, one commit each", our_rate, peer, theirs, least)


def in_bulk(run):
    count = run.scaled(100_000)

    def ours():
        bodies = [BODY] * count
        with Store.open(run.new_path()) as store:
            seconds = seconds_of(lambda: store.enqueue_many(QUEUE, bodies))
            require("stored", store.count(), count)
        return count / seconds

    def simplebroker():
        with peers.open_simplebroker(run.new_path()) as queue:
            records = peers.simplebroker_records(queue, count)
            seconds = seconds_of(lambda: queue.insert_messages(records))
            require("stored by simplebroker", queue.stats().pending, count)
        return count / seconds

    found = run.in_turn({"reliq": ours, "peer": simplebroker})
    work, peer = f"`Store.enqueue_many`, {count:,}", "simplebroker `insert_messages`"
    yield rates(work, found["reliq"], peer, found["peer"], 1.2)
