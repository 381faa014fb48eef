"""One trial: set a store up, storm it, let it settle, and gather the evidence."""

import itertools
import math
import shlex
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random
from string import Template

from support.command import BIN, wait_until
from torture import faults, processes, upgrade
from torture.callers import Caller
from torture.checker import check
from torture.evidence import SAVED_VALUE, Evidence, Stored
from torture.launcher import Launcher
from torture.receiver import receiver
from torture.spawner import LONGEST_CALL

_CALLERS, _WORKERS = 6, 3
# Calls are so quick that they would outrun the workers, and take all of the faults.
_MOST_ON_CALLERS = 0.6
# Settling fails only after this long with no change, so that a busy machine can take its time.
_PATIENCE = 300
_AT_LEISURE = ("--lease", "2m")
_HOSTED = ("least-python", "least-url", "least-stream")
_DANGER = 0.8
_FAULTS_BETWEEN_OUTAGES = 400
_FAULTS_BETWEEN_POWER_LOSSES = 50
_FAULTS_BETWEEN_DIGESTS = 70
_FAULTS_BETWEEN_LULLS = 500
_SCHEDULES = {
    "every-tick": (
        "--missed",
        "all",
        "--overlap",
        "allow",
        "--retries",
        "forever",
        "--",
        "./tick.sh",
    ),
    "one-at-a-time": ("--overlap", "skip", "--", "./tick.sh", "1.2"),
}
_NOTICES = "reliq/notices"
_LATE_NOTICES = f"SELECT id FROM reliq_messages WHERE queue = '{_NOTICES}' AND state = 'scheduled'"
_TEN_MINUTES_PASS = "UPDATE reliq_digests SET due_at = due_at - 600000000"
_OPEN = "SELECT tx, session FROM reliq_view_transactions WHERE finished_at IS NULL"
_UNFINISHED = f"""
    SELECT 'message ' || id || ' of ' || queue || ' is ' || state FROM reliq_view_messages
    WHERE finished_at IS NULL AND queue NOT IN ('source', 'manual', 'sent', 'replies', 'answers')
    UNION ALL SELECT 'row ' || id || ' is in the outbox' FROM reliq_outbox
    UNION ALL SELECT tx || ' is open' FROM ({_OPEN}) AS open"""


class Trial:
    """The seed fixes each caller's choices and delays; how they interleave is up to the machine."""

    def __init__(self, spawner, seed, *, lease=faults.LEASE, env=()):
        """Handlers that have a timeout get as long as a lease. Every call gets `env`."""
        self.store, self._folder = spawner.store, spawner.folder
        self._seed, self._lease = seed, lease
        self.evidence, self.rng = Evidence(), Random(seed)
        (self.store.folder / "out").mkdir()
        self.launcher = Launcher(spawner, self.evidence, lease, dict(env))
        self._schedules = set()
        self._uncounted = 0  # faults that are no part of the storm's count
        self._stack = ExitStack()

    def __enter__(self):
        shutil.copytree(Path(__file__).with_name("handlers"), self._folder, dirs_exist_ok=True)
        self._stack.enter_context(self.store.reached())
        url = self._stack.enter_context(receiver(self.launcher.note))
        self.launcher.notify_url = url.replace("http:", "json:")
        queues = self._folder / "queues.toml"
        template, python = Template(queues.read_text()), shlex.quote(sys.executable)
        queues.write_text(template.substitute(URL=url, PYTHON=python, TIMEOUT=self._lease))
        return self

    def __exit__(self, *_):
        with self._stack:
            self.launcher.kill_all()

    def set_up(self, *statements):
        self.must("apply", "queues.toml")
        self.store.results("CREATE TABLE books (name TEXT)", *statements)

    def upgrade_from(self, release, leave_work=upgrade.leave_work_half_done, growth=1.4):
        """In place of `set_up`. Returns the migration's breaches: after one, nothing can go on."""
        self.launcher.install(release)
        self.set_up()
        go_on = leave_work(self)
        self.launcher.install(BIN / "reliq")
        if not (breaches := upgrade.migrate(self, growth)) and go_on:
            go_on()
        return breaches

    def must(self, *args, **options):
        told = self.launcher(*args, **options)
        assert told.status == 0, (args, told)
        return told

    def caller(self, name, danger=0.0):
        return Caller(self.launcher, self.evidence, Random(f"{self._seed} {name}"), danger)

    def start_schedule(self, name):
        if name not in self._schedules:
            self.must("schedule", "set", name, "every 1s", *_SCHEDULES[name])
            self._schedules.add(name)

    def storm(self, count):
        """Until so many faults have been delivered, with every kind of outage on the way."""
        for queue in ("source", "manual", "exact-python"):
            self.caller(queue).send(queue, ["fine"] * (10 + count // 10))
        for name in _SCHEDULES:
            self.start_schedule(name)
        is_over, self._uncounted = threading.Event(), self.launcher.delivered()

        def in_step(caller):
            if self.launcher.share_of_callers() > _MOST_ON_CALLERS:
                time.sleep(0.25)
            caller.act()

        def repeat(act):
            try:
                while not is_over.is_set():
                    act()
            finally:
                is_over.set()

        def wait_for(count):
            while self.launcher.delivered() - self._uncounted < count and not is_over.wait(0.05):
                pass

        acts = [partial(in_step, self.caller(f"caller {n}", _DANGER)) for n in range(_CALLERS)]
        acts += [self.caller(f"worker {n}", _DANGER).work for n in range(_WORKERS)]
        with ThreadPoolExecutor(len(acts)) as pool:
            threads = [pool.submit(repeat, act) for act in acts]
            try:
                for due, event in sorted(self._events(count), key=lambda each: each[0]):
                    wait_for(due)
                    if not is_over.is_set():
                        event()
                wait_for(count)
            finally:
                is_over.set()
        for thread in threads:
            thread.result()

    def _events(self, count):
        """What befalls the whole store, each with the number of faults after which it is due."""
        outages = max(len(self.store.outages), count // _FAULTS_BETWEEN_OUTAGES)
        for number, outage in zip(range(1, outages + 1), itertools.cycle(self.store.outages)):
            yield count * number / (outages + 1), partial(self._suffer, outage)
        for due in range(_FAULTS_BETWEEN_POWER_LOSSES // 2, count, _FAULTS_BETWEEN_POWER_LOSSES):
            yield due, partial(faults.fail_power, self.launcher, self.rng)
        for due in range(_FAULTS_BETWEEN_DIGESTS, count, _FAULTS_BETWEEN_DIGESTS):
            yield due, self._make_digests_due
        for due in range(_FAULTS_BETWEEN_LULLS // 2, count, _FAULTS_BETWEEN_LULLS):
            yield due, partial(self._lull, self.caller(f"lull {due}"))

    def _lull(self, caller):
        """Time for work that starts reliq several times in a row, while all else is still struck.

        On PostgreSQL that takes longer than from one power loss to the next. The faults meanwhile
        bring no event nearer, or several would follow at once.
        """
        launcher, before = self.launcher, self.launcher.delivered()
        script = caller.script("ask", "fine")
        with launcher.started("worker", "scripts", "-j", "4", *launcher.leased) as worker:
            caller.atomic(fails=False)

            def is_answered():
                assert worker.lives_for(0.2), worker.new_errors()
                is_asking = script in caller.questions()
                is_rejected = is_asking and caller.answer(script, "reject").status == 0
                return is_rejected or launcher.noted("heard", script.name)

            wait_until(is_answered, LONGEST_CALL)
        self._uncounted += launcher.delivered() - before

    def _make_digests_due(self):
        return self.store.transact([_TEN_MINUTES_PASS, "COMMIT"], self.launcher.application)

    def _suffer(self, outage):
        self.launcher.outage_ends_at = math.inf
        with self.store.outages[outage](self.launcher.running):
            self.launcher.count("outage", outage)
            time.sleep(faults.PAST_A_LEASE)
        self.launcher.outage_ends_at = time.monotonic()

    def verdict(self, exit_patience=_PATIENCE, asks_doctor=True):
        """Lets a worker finish what is left, in peace, and returns the breaches."""
        self._settle()
        seen, launcher = self.evidence, self.launcher
        with suppress(AssertionError):
            wait_until(lambda: not launcher.survivors(), exit_patience)
        seen.left_behind = [processes.command_line(pid) for pid in launcher.survivors()]
        seen.doctor = launcher("doctor") if asks_doctor else None
        seen.notes = launcher.notes()
        messages, seen.failures, books, successes, seen.runs = self.store.results(
            "SELECT id, queue, state, body, headers, attempts FROM reliq_view_messages",
            "SELECT message_id, fault, stderr FROM reliq_view_attempts WHERE fault IS NOT NULL",
            "SELECT name FROM books",
            "SELECT task FROM reliq_view_task_runs WHERE outcome = 'succeeded'",
            "SELECT job, number, outcome, message_id FROM reliq_runs ORDER BY job, number",
        )
        seen.messages = [
            Stored(id, queue, state, (body or "").partition(" ")[0], *rest)
            for id, queue, state, body, *rest in messages
        ]
        seen.notices = [(m[3], m[2], m[5]) for m in messages if m[1] == _NOTICES]
        seen.books = [name for (name,) in books]
        seen.task_successes = [task for (task,) in successes]
        seen.files = {f.name: f.read_text() for f in (self.store.folder / "out").glob("*.jsonl")}
        seen.has_saved_value = bool(seen.fed) and self.store.contains(SAVED_VALUE)
        return check(seen)

    def _fire_a_last_tick(self):
        """So that a schedule which has stopped firing leaves a gap."""
        due = math.ceil(time.time())
        wait_until(lambda: time.time() > due)
        told = self.launcher("worker", "schedule/every-tick", "--drain", *_AT_LEISURE)
        assert told.status in (0, 1), told
        self.launcher.note("due", "every-tick", due)

    def _settle(self):
        if self._schedules:
            self._fire_a_last_tick()
            self.must("schedule", "pause", "*")
        self._finish_work()
        if any(work.cause == "deaths" for work in self.evidence.alerting):
            assert self._make_digests_due()
            self.launcher("worker", "--drain", *_AT_LEISURE)
            self._finish_work()

    def _finish_work(self):
        open_ones, unfinished = self.store.results(_OPEN, _UNFINISHED)
        for tx, session in open_ones:
            # Refused if it has an owner: then it expires.
            self.launcher(*(("session", "close", session) if session else ("rollback", tx)))
        seen, changed_at = set(), time.monotonic()
        while unfinished and time.monotonic() < changed_at + _PATIENCE:
            self._work_a_while()
            unfinished = sorted(what for (what,) in self.store.rows(_UNFINISHED))
            if not seen.issuperset(unfinished) or len(unfinished) < len(self.evidence.unfinished):
                seen, changed_at = seen | set(unfinished), time.monotonic()
            self.evidence.unfinished = unfinished
            # On a busy machine, starting a host can take all of their usual time.
            for queue in _HOSTED if unfinished else ():
                self.must("queue", "set", queue, "--timeout", "30s")

    def _work_a_while(self):
        """Someone answers each question meanwhile, and no notice waits out its backoff."""
        options = ("-j", "8", "--until-empty", "--max-time", "20", "--grace", "5m")
        caller = self.caller("settling")
        with self.launcher.started("worker", *options, *_AT_LEISURE) as worker:
            give_up_at = time.monotonic() + LONGEST_CALL
            while time.monotonic() < give_up_at:
                is_working = worker.lives_for(0.5)
                for script in caller.questions():
                    caller.answer(script, self.rng.choice(("approve", "reject")))
                if self.evidence.alerting and self.store.rows(_LATE_NOTICES):
                    self.launcher("replay", "-q", _NOTICES, "--state", "scheduled")
                if not is_working:
                    break
        # It exits 1 if a message dies meanwhile, as the at-most-once ones may.
        assert worker.told.status in (0, 1, 75), worker.told
