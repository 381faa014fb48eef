"""What users do with commands of their own, besides all that is in workload.py."""

import subprocess
import time
from functools import cache

from torture.evidence import SAVED_VALUE, Alerting, Fed, Labelled, Mapped
from torture.workload import Sender, serials

_CAUSES = ("death", "deaths", "schedule", "giving up", "question")


@cache
def _input(size):
    """Text of so many lines, and what fed.sh makes of it."""
    text = "".join(f"{SAVED_VALUE} line {number}\n" for number in range(size))
    return text, "-".join(subprocess.check_output("cksum", input=text, text=True).split())


class Caller(Sender):
    def _acts(self):
        rng = self._rng
        return super()._acts() | {
            lambda: self.run(rng.choice(("fine", "fail", "slow"))): 4,
            lambda: self.once(self._recent("task", 60), self._mood()): 8,
            lambda: self.retry(self._recent("retry", 100), self._mood(may_hang=False)): 4,
            self._map_something: 4,
            self._lock_something: 14,
            self._feed_something: 10,
            self._label_something: 6,
            # Seldom, as each attempt at a notice loads Apprise.
            lambda: self.alert(rng.choice(_CAUSES), self._mood(may_hang=False)): 2,
        }

    def run(self, mood):
        name = f"r{next(serials)}"
        told = self._call("run", *self._launcher.leased, "--", "./work.sh", name, mood)
        self._evidence.commands.append((name, told))

    def once(self, task, mood):
        limits = (*self._launcher.leased, "--timeout", "2", "--wait", "3")
        if self._call("once", task, *limits, "--", "./work.sh", task, mood).status == 0:
            self._launcher.note("told", task)

    def retry(self, name, mood):
        """The mood is not among its arguments, which must be the same on every call."""
        options = (
            "--name",
            name,
            *self._launcher.leased,
            "--interval",
            "0",
            "--capture",
            "--stdin",
        )
        told = self._call("retry", *options, "--", "./work.sh", input=f"{name} {mood}")
        if told.status == 0:
            self._launcher.note("told", name, told.out.strip() or "-")

    def _lock_something(self):
        way = self._rng.choices(("lock", "retry", "run", "later", "script"), (6, 2, 1, 1, 1))[0]
        self.lock(way, self._rng.choice((1, 1, 2)), self._rng.choice((self._mood(), "slow")))

    def lock(self, way, slots, mood):
        """A lock's name ends with its number of slots."""
        name, leased = f"lock{slots}", self._launcher.leased
        options = ("--lock", name, "--lock-slots", str(slots), "--interval", "0")
        words = {
            "lock": ("lock", name, "--slots", str(slots), "--wait", "5", *leased),
            "retry": ("retry", *options, "--lock-wait", "5", *leased),
            "run": ("run", *options, *leased),
        }.get(way, ("run", *options, "--later"))
        return self._call(*words, "--", "./locked.sh", name, mood, *["script"] * (way == "script"))

    def _map_something(self):
        """Items that are `fine` or `brief` are quick, and so share commits."""
        rng = self._rng
        size, mood = rng.choice(((5, "slow"), (30, "fine"), (40, "brief")))
        kind, options = rng.choice(
            (("map", ()), ("map", ("-n", "4")), ("mapmost", ("--delivery", "at-most-once")))
        )
        name = f"{kind}{next(serials)}"
        for _ in range(3):
            self.map(name, size, mood, options, has_results=rng.random() < 0.5)

    def map(self, name, size, mood, options=(), has_results=False, jobs=3):
        items = [f"{name}.{place}" for place in range(size)]
        results = f"{name}-{next(serials)}.jsonl" if has_results else None
        options = (
            "--name",
            name,
            *self._launcher.leased,
            "-j",
            str(jobs),
            "--keep-order",
            *options,
        )
        options += ("--results", f"{self._launcher.store.disk}/out/{results}") if results else ()
        told = self._call("map", *options, "--", "./items.sh", mood, input="\n".join(items))
        self._evidence.maps.append(Mapped(items, told, results, jobs))
        # Even by a call that was killed, as nothing is printed before its commit.
        for line in told.out.split("\n")[:-1]:
            self._launcher.note("told", line.partition(":")[0], line)

    def _feed_something(self):
        """With few values, so that one call's file is deleted just as another needs it."""
        rng = self._rng
        way, mood = rng.choice(("run", "run", "later", "retry")), rng.choice(("fine", "fail"))
        self.feed(way, mood, self._recent("", 40), rng.choice((0, 1, 1, 3000)))

    def feed(self, way, mood, value=1, lines=2, retries="forever"):
        name, (text, digest) = f"f{next(serials)}", _input(lines)
        words = ("run", "--later") if way == "later" else (way, *self._launcher.leased)
        value = f"{SAVED_VALUE}-{value}"
        command = ("--interval", "50ms", "--retries", retries, "--", "./fed.sh", name, mood)
        told = self._call(*words, *command, input=text, env={"TORTURE_VALUE": value})
        self._evidence.fed.append(Fed(name, f"{value}:{digest}", told))

    def _label_something(self):
        way = self._rng.choice(("retry", "retry", "run", "later", "map"))
        self.label(way, self._rng.choice(("fine", "fail", "slow", "doomed")))

    def label(self, way, mood):
        """Each call is a job of its own."""
        name = f"job{next(serials)}"
        words = ("run", "--later") if way == "later" else (way, *self._launcher.leased)
        options = ("--label", name, "--retries", "1", "--interval", "0")
        command = ("./items.sh", mood, *((":::", name) if way == "map" else (name,)))
        began_at, told = time.monotonic(), self._call(*words, *options, "--", *command)
        met_outage = self._launcher.outage_ends_at > began_at
        self._evidence.labelled.append(Labelled(name, way, told, met_outage))

    def alert(self, cause, mood):
        """The mood is the receiver's. Each has a URL of its own, and so its own digests."""
        name, told = f"notice{next(serials)}", None
        notify = ("--notify", f"{self._launcher.notify_url}{name}/{mood}")
        options, doomed = (*notify, "--retries", "0"), ("./items.sh", "doomed", name)
        if cause == "question":
            words = f"{self.script('ask', 'fine', options=notify).name}?"
            self._evidence.alerting.append(Alerting(name, cause, words, told))
            return
        if cause == "deaths":  # Two at a time, so the first notice can't tell of all.
            options += ("--handler", " ".join(doomed), "--concurrency", "2")
            self._surely(self._step, "queue", "set", name, *options)
            self.send(name, ["fail"] * 5, call=self._step)
        elif cause == "schedule":  # It is run by hand, and only its first failure is news.
            leap_days = "0 0 29 2 *"
            self._surely(self._step, "schedule", "set", name, leap_days, *options, "--", *doomed)
            for _ in range(2):
                self._step("schedule", "run", name)
        else:
            words = ("run", "--later", "-q", name) if cause == "death" else ("retry",)
            options += ("--label", name, *self._launcher.leased)
            told = self._step(*words, *options, "--", "./work.sh", name, "fail")
        self._evidence.alerting.append(Alerting(name, cause, f"{name} ", told))
