"""Applications and workers are killed at random: orders and messages still match one to one."""

import itertools
import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial

from reliq_store.admin.doctor import invariants
from support import application
from support.command import wait_until

ROUNDS = 2


def test_each_committed_order_has_one_message_and_no_other_has_any(reliq_on_each, location):
    reliq, chance, seeds = reliq_on_each, random.Random(7), itertools.count()
    reliq.store.set_queue("orders", handler="true", retries="forever", interval="10ms")
    with ExitStack() as stack:
        connection = stack.enter_context(closing(application.connect(location)))
        application.create_tables(connection)

        def orders():
            names = [name for (name,) in connection.execute("SELECT name FROM orders").fetchall()]
            connection.rollback()
            return names

        def start_application(way):
            seed = next(seeds)
            argv = [sys.executable, application.__file__, location, way, str(seed)]
            process = stack.enter_context(subprocess.Popen(argv))
            stack.callback(process.kill)
            return process, lambda: any(f" {way} {seed}." in name for name in orders())

        def start_worker():
            process = reliq.start("worker", "--lease", "1s", "--quiet", "-j", 2)
            return process, lambda: process.pid in [w.pid for w in reliq.store.status().workers]

        starts = [partial(start_application, way) for way in application.WAYS]
        running = {start: start() for start in [*starts, start_worker, partial(start_worker)]}
        for is_last in [False] * (ROUNDS - 1) + [True]:
            for start in chance.sample(list(running), len(running)):
                process, has_begun = running[start]
                wait_until(has_begun)
                time.sleep(chance.random() / 10)
                assert process.poll() is None
                process.kill()
                process.wait()
                if not is_last:
                    running[start] = start()
        if "://" in location:  # The server may still be committing for a killed application.
            connection.execute("LOCK TABLE orders")
        placed = orders()
    wait_until(lambda: reliq.store.receive("another queue") or not reliq.store.status().outbox)
    bodies = [message.body.decode() for message in reliq.store.list("orders")]
    assert sorted(bodies) == sorted(placed)
    assert all(body.startswith("kept") for body in bodies)
    by_transaction = sorted(bodies, key=lambda body: body.rpartition(" ")[0])
    assert by_transaction == sorted(bodies)
    assert reliq.store._database.read(invariants.breaches) == []
