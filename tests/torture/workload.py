"""What users do. Each piece of work has a name, which is in its body and in the ledger."""

import itertools
import json
import os
from functools import partial

from torture.evidence import Sent, Settled
from torture.faults import LEASE

HANDLED = [f"{mode}-{kind}" for mode in ("least", "most", "exact") for kind in ("shell", "python")]
WORKER = ("worker", *HANDLED, "default")
_UNKNOWN = (-9, 6)
_serials = itertools.count(1)


class Caller:
    """One script after another. Their calls are killed with the chance `danger`, or less."""

    def __init__(self, launcher, evidence, rng, danger):
        self._evidence, self._rng, self._ledger = evidence, rng, launcher.ledger
        self._call = partial(launcher, rng=rng, danger=danger)
        # Or few transactions would live to reach their commit.
        self._step = partial(launcher, rng=rng, danger=danger / 5)

    def act(self):
        rng = self._rng
        acts = {
            self._send_something: 60,
            self.receive_and_ack: 6,
            lambda: self.run(rng.choice(("fine", "fail", "slow"))): 8,
            lambda: self.once(self._recent("task", 40), self._mood(may_hang=True)): 12,
            lambda: self.atomic(fails=rng.random() < 0.3): 4,
            lambda: self.begin_and_end("rollback" if rng.random() < 0.2 else "commit"): 5,
        }
        rng.choices(list(acts), list(acts.values()))[0]()

    def work(self):
        self._call(*WORKER, "-j", "3", "--lease", str(LEASE))

    def _recent(self, prefix, span):
        """A name that all callers contend for, for a while."""
        return f"{prefix}{next(_serials) // span}"

    def _mood(self, may_hang):
        return self._rng.choices(("fine", "fail", "slow", "hang"), (80, 12, 6, 2 * may_hang))[0]

    def _send_something(self):
        rng = self._rng
        queue = rng.choices(HANDLED, (4, 4, 4, 4, 1, 4))[0]
        count = 1 if queue == "exact-shell" or rng.random() < 0.5 else rng.randint(2, 8)
        moods = [self._mood(may_hang=not queue.startswith("exact")) for _ in range(count)]
        key = self._recent("key", 100) if count == 1 and rng.random() < 0.4 else None
        self.send(queue, moods, key, self._recent("group", 100) if rng.random() < 0.3 else None)

    def send(self, queue, moods, key=None, group=None):
        serial = next(_serials)
        names = [f"m{serial}.{place}" for place in range(len(moods))]
        bodies = [f"{name} {mood}" for name, mood in zip(names, moods, strict=True)]
        options = [*(("--key", key) if key else ()), *(("--group", group) if group else ())]
        if len(bodies) == 1:
            told = self._call("enqueue", queue, *bodies, *options)
        else:
            told = self._call("enqueue", queue, "--each", "line", *options, input="\n".join(bodies))
        self._evidence.sent.append(Sent(queue, names, key, group, told))

    def receive_and_ack(self):
        told = self._step("receive", "manual", "--lease", str(LEASE))
        if told.status == 0:
            message = json.loads(told.out)
            self._evidence.acks.append((message["id"], self._call("ack", message["receipt"])))

    def run(self, mood):
        name = f"r{next(_serials)}"
        told = self._call("run", "--lease", str(LEASE), "--", "./work.sh", name, mood)
        self._evidence.commands.append((name, told))

    def once(self, task, mood):
        limits = ("--lease", str(LEASE), "--timeout", "2", "--wait", "3")
        if self._call("once", task, *limits, "--", "./work.sh", task, mood).status == 0:
            with open(self._ledger, "a") as ledger:
                ledger.write(f"told {task} {os.getpid()}\n")

    def atomic(self, fails):
        name = f"t{next(_serials)}"
        told = self._call("atomic", "--lease", str(LEASE), "--", "./stage.sh", name, f"{fails:d}")
        committed = None if told.status in _UNKNOWN and not fails else told.status == 0
        self._evidence.transactions.append(Settled(name, committed))

    def begin_and_end(self, ending):
        timeout = self._rng.choices(("2s", "1m"), (1, 3))[0]
        name, begun = f"t{next(_serials)}", self._step("begin", "--timeout", timeout)
        if begun.status:
            return
        tx = begun.out.strip()
        received = self._step("receive", "source", "--tx", tx)
        took = json.loads(received.out)["id"] if received.status == 0 else None
        bodies = f"{name}.0 fine\n{name}.1 fine"
        steps = [
            partial(self._step, "enqueue", "sent", "--each", "line", "--tx", tx, input=bodies),
            partial(self._step, "tx", "sql", "INSERT INTO books VALUES (?)", name, "--tx", tx),
        ]
        committed = False
        if took and all(step().status == 0 for step in steps):
            status = self._call(ending, tx).status
            if ending == "commit" and status in _UNKNOWN:
                committed = {0: True, 5: False}.get(self._call("commit", tx).status)
            else:
                committed = ending == "commit" and status == 0
        self._evidence.transactions.append(Settled(name, committed, took))
