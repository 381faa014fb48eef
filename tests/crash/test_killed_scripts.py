"""SIGKILL to a producer or a consumer, halfway through."""

import subprocess

from support.command import wait_until


def test_a_killed_bulk_enqueue_stores_nothing(reliq):
    producer = reliq.start("enqueue", "q", "--each", "line", stdin=subprocess.PIPE)
    producer.stdin.write(b"a line of some length\n" * 20_000)  # more than a pipe holds
    producer.stdin.flush()
    producer.kill()
    producer.wait()
    assert reliq.store.count() == 0


def test_a_receive_killed_while_it_prints_leaves_the_message(reliq):
    reliq.store.enqueue("q", bytes(2 << 20), interval=0)
    consumer = reliq.start("receive", "q", "--raw", "--ack", "--lease", "50ms")
    consumer.stdout.read(1)
    consumer.kill()
    (message,) = wait_until(lambda: reliq.store.receive("q"))
    assert (len(message.body), message.redelivered, message.fault) == (2 << 20, True, "crash")


def test_what_a_dead_script_staged_never_appears(reliq_on_each):
    reliq, store = reliq_on_each, reliq_on_each.store
    begin = "export RELIQ_TX=$(reliq begin)"
    reliq.shell(f"{begin}; reliq enqueue q first; kill -9 $$", status=-9)
    reliq.shell(f"{begin}; reliq enqueue q second; reliq commit")
    assert [message.body for message in store.receive("q", limit=9)] == [b"second"]
