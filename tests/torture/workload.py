"""What users do with messages, scripts and transactions.

Each piece of work has a name, which is in its body and in the ledger.
"""

import itertools
import json
import time
from functools import partial

from torture.evidence import UNKNOWN, Answer, Inserted, Revoked, Script, Sent, Settled
from torture.faults import Tormentor

# By their share of the messages.
HANDLED = {"least-shell": 8, "least-python": 3, "least-url": 2, "exact-python": 2}
HANDLED |= {"most-shell": 4, "most-python": 2, "most-url": 1, "exact-shell": 1}
HANDLED |= {"least-stream": 3, "most-stream": 2}
# As a default, this would keep every message off the short way for plain ones.
_KEYS_LAST = ("--key-for", "forever")
serials = itertools.count(1)


class Sender:
    """One script after another. Their calls are struck with the chance `danger`, or less."""

    def __init__(self, launcher, evidence, rng, danger):
        self._launcher, self._evidence, self._rng = launcher, evidence, rng
        self._tormentor = Tormentor(launcher, rng)
        self._call = partial(self._tormentor, danger=danger)
        # Or few transactions would live to reach their commit.
        self._step = partial(self._call, danger=danger / 5)

    def act(self):
        acts = self._acts()
        self._rng.choices(list(acts), list(acts.values()))[0]()

    def _acts(self):
        """With their weights."""
        rng = self._rng
        return {
            self._send_something: 80,
            self.receive_and_ack: 3,
            lambda: self.atomic(fails=rng.random() < 0.3): 3,
            lambda: self.begin_and_end(self._ending(), self._timeout()): 2,
            lambda: self.session([self._ending(), self._ending()], self._timeout()): 1,
            self._revoke_something: 6,
            self._depend_on_something: 3,
            self._start_some_script: 6,
            self._answer_something: 8,
            lambda: self.insert(rng.choice(("COMMIT", "COMMIT", "ROLLBACK"))): 5,
        }

    def work(self):
        self._tormentor.work("worker", "-j", "4", *self._launcher.leased, "--grace", "0.3s")

    def _recent(self, prefix, span):
        """A name that all callers contend for, for a while."""
        return f"{prefix}{next(serials) // span}"

    def _mood(self, may_hang=True):
        return self._rng.choices(("fine", "fail", "slow", "hang"), (66, 10, 22, 2 * may_hang))[0]

    def _ending(self):
        return "rollback" if self._rng.random() < 0.2 else "commit"

    def _surely(self, call, *args, **options):
        """Repeats a call that is safe to repeat, until it succeeds."""
        for tries in range(600):
            if (told := call(*args, **options)).status == 0:
                return told
            time.sleep(min(tries, 10) * 0.05)
        raise AssertionError(f"{args} never succeeds: {told}")

    def _let_start(self, name):
        give_up_at = time.monotonic() + self._rng.uniform(0, 3)
        while not self._launcher.noted("start", name) and time.monotonic() < give_up_at:
            time.sleep(0.05)

    def _send_something(self):
        rng, queues = self._rng, HANDLED
        queue = rng.choices(list(queues), list(queues.values()))[0]
        count = 1 if queue == "exact-shell" or rng.random() < 0.6 else rng.randint(2, 6)
        moods = [self._mood(may_hang=not queue.startswith("exact")) for _ in range(count)]
        key = self._recent("key", 100) if count == 1 and rng.random() < 0.4 else None
        # A killed caller's request may reach a server after the next one's.
        is_grouped = rng.random() < 0.3 and not queue.endswith("url")
        self.send(queue, moods, key, self._recent("group", 100) if is_grouped else None)

    def send(self, queue, moods, key=None, group=None, needs=(), call=None):
        serial = next(serials)
        names = [f"m{serial}.{place}" for place in range(len(moods))]
        bodies = [f"{name} {mood}" for name, mood in zip(names, moods, strict=True)]
        given = {"--key": key, "--group": group, "--needs": ",".join(map(str, needs))}
        options = [word for option in given.items() if option[1] for word in option]
        options += _KEYS_LAST if key else ()
        enqueue = partial(call or self._call, "enqueue", queue, *options)
        if len(bodies) == 1:
            told = enqueue(*bodies)
        else:
            told = enqueue("--each", "line", input="\n".join(bodies))
        self._evidence.sent.append(Sent(queue, names, key, group, told, tuple(needs)))
        return dict(zip(map(int, told.out.split()), names, strict=False))

    def _depend_on_something(self):
        queue = self._rng.choice(("least-shell", "least-stream", "most-shell"))
        if parents := self.send(queue, [self._mood() for _ in range(3)], call=self._step):
            self.send("children", ["fine", "fine"], needs=parents, call=self._step)

    def _revoke_something(self):
        rng = self._rng
        kind = rng.choices(("shell", "python", "stream", "url"), (5, 1, 1, 1))[0]
        mood = "linger" if kind == "shell" and rng.random() < 0.5 else "hang"
        for message_id, name in self.send(f"least-{kind}", [mood], call=self._step).items():
            if rng.random() < 0.3:
                self.send("children", ["fine"], needs=[message_id], call=self._step)
            self._let_start(name)
            for verb in ("cancel", "replay", "cancel", "replay")[: rng.randint(1, 4)]:
                self.revoke(verb, message_id)

    def revoke(self, verb, message_id, *options):
        told = self._step(verb, str(message_id), *options)
        self._evidence.revoked.append(Revoked(verb, message_id, told))
        if told.out.split() == [str(message_id)]:
            self._launcher.count(verb, "a script" if options else "a message")
        return told

    def _start_some_script(self):
        kind = self._rng.choice(("plain", "most", "await", "undo", "ask"))
        # Past 5 seconds, an await suspends its script.
        script = self.script(kind, self._mood(may_hang=False), self._rng.choice((0, 1, 8)))
        if kind == "undo":
            self._let_start(f"{script.name}.undoable")
            self._surely(self.revoke, "cancel", script.id, "--undo")

    def script(self, kind, mood, answer_delay=0, options=()):
        name = f"s{next(serials)}"
        enqueue = partial(self._surely, self._call, "enqueue", "--key", name, *_KEYS_LAST)
        if kind == "await":
            enqueue("answers", f"{name}.answer", "--delay", str(answer_delay))
        script = Script(name, kind, int(enqueue("scripts", f"{name} {kind} {mood}", *options).out))
        self._evidence.scripts.append(script)
        return script

    def questions(self):
        """The scripts that may be asking."""
        noted, scripts = self._launcher.noted, self._evidence.scripts
        asks = (script for script in list(scripts) if script.kind == "ask")
        return [s for s in asks if noted("asking", s.name) and not noted("heard", s.name)]

    def _answer_something(self):
        """Other callers may be answering the same question."""
        for script in self._rng.sample(questions := self.questions(), min(1, len(questions))):
            for _ in range(2):
                verb = self._rng.choice(("approve", "approve", "reject"))
                self.answer(script, verb, as_starter=self._rng.random() < 0.2)

    def answer(self, script, verb, as_starter=False):
        note, env = f"answer{next(serials)}", {} if as_starter else {"RELIQ_ACTOR": "another"}
        told = self._call(verb, str(script.id), "--note", note, env=env)
        heard_as, is_refused = f"{verb == 'reject':d}:{note}", as_starter and verb == "approve"
        self._evidence.answers.append(Answer(script.name, heard_as, is_refused, told))
        return told

    def receive_and_ack(self):
        told = self._step("receive", "manual", *self._launcher.leased)
        if told.status == 0:
            message = json.loads(told.out)
            self._evidence.acks.append((message["id"], self._call("ack", message["receipt"])))

    def insert(self, ending):
        name = f"o{next(serials)}"
        queue = self._rng.choice(("least-shell", "least-python", "least-stream"))
        rows = [f"{name}.{place}" for place in range(3)]
        statements = [f"INSERT INTO books VALUES ('{name}')"] + [
            f"INSERT INTO reliq_outbox (queue, body) VALUES ('{queue}', '{row} fine')"
            for row in rows
        ]
        has_ended = self._launcher.store.transact([*statements, ending], self._launcher.application)
        committed = False if ending == "ROLLBACK" else has_ended or None
        self._evidence.inserted.append(Inserted(name, rows, committed))

    def atomic(self, fails):
        name = f"t{next(serials)}"
        told = self._call("atomic", *self._launcher.leased, "--", "./stage.sh", name, f"{fails:d}")
        committed = None if told.status in UNKNOWN and not fails else told.status == 0
        self._evidence.transactions.append(Settled(name, committed))

    def _timeout(self):
        return self._rng.choices(("2s", "1m"), (1, 3))[0]

    def begin_and_end(self, ending, timeout):
        if (begun := self._step("begin", "--timeout", timeout)).status == 0:
            self.end(self.stage(begun.out.strip()), ending, may_ask_again=True)

    def session(self, endings, timeout):
        """A second commit would be of its next transaction, so it can't ask how the first went."""
        name = f"session{next(serials)}"
        if self._step("session", "open", name, "--timeout", timeout).status:
            return
        if all(self.end(self.stage(name), ending, may_ask_again=False) for ending in endings):
            self._step("session", "close", name)

    def stage(self, tx):
        """Returns what `end` takes."""
        name, received = f"t{next(serials)}", self._step("receive", "source", "--tx", tx)
        took = json.loads(received.out)["id"] if received.status == 0 else None
        bodies = f"{name}.0 fine\n{name}.1 fine"
        steps = [
            partial(self._step, "enqueue", "sent", "--each", "line", "--tx", tx, input=bodies),
            partial(self._step, "tx", "sql", "INSERT INTO books VALUES (?)", name, "--tx", tx),
        ]
        return tx, Settled(name, False, took), took and all(step().status == 0 for step in steps)

    def end(self, staged, ending, may_ask_again):
        """True if every call succeeded."""
        (tx, settled, is_whole), committed, status = staged, False, None
        if is_whole:
            status = self._call(ending, tx).status
            if ending == "commit" and status in UNKNOWN:
                again = self._call("commit", tx).status if may_ask_again else None
                committed = {0: True, 5: False}.get(again)
            else:
                committed = ending == "commit" and status == 0
        self._evidence.transactions.append(settled._replace(committed=committed))
        return status == 0
