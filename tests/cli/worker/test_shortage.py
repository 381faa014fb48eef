"""A worker that is short of descriptors, processes or memory."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from reliq_cli.worker import backoff
from reliq_cli.worker.backoff import Capacity
from support.attempts import history, state
from support.command import Reliq, wait_until
from support.server import Server
from support.trees import children

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")
MEGABYTE = 1 << 20


def status(pid, field):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


def lowest_free_descriptor(pid):
    return min(set(range(1000)) - set(map(int, os.listdir(f"/proc/{pid}/fd"))))


class LimitedWorker:
    """A running worker whose soft limits can be changed."""

    def __init__(self, reliq, *options, as_user=None):
        self._most_descriptors = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 1024)
        # With the soft limit at the hard one, reliq leaves it alone.
        argv = ["prlimit", f"--nofile={self._most_descriptors}", "reliq", "worker", *options]
        self._as_user = []
        if as_user:  # The capability lets it use a Python that is installed under root's home.
            reading = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
            self._as_user = ["setpriv", f"--reuid={as_user}", *reading]
        self._log = reliq.folder / "log"
        with self._log.open("w") as log:
            argv = [*self._as_user, *argv]
            self.process = subprocess.Popen(argv, env=reliq.environment(), stderr=log)
        reliq._started.append(self.process)
        [self.guardian] = wait_until(lambda: children(self.process.pid))

    def family(self):
        return [self.process.pid, self.guardian, *children(self.guardian)]

    def limit(self, name, spare):
        """Leaves each process this much more than it uses."""
        family = self.family()
        for pid in family:
            with suppress(FileNotFoundError, IndexError):  # A command has just ended.
                if name == "nofile":
                    used = lowest_free_descriptor(pid)
                elif name == "nproc":
                    used = sum(status(each, "Threads") for each in family)
                else:
                    used = status(pid, "VmSize") * 1024
                self._set(pid, f"--{name}={used + spare}:")

    def lift(self):
        processes = resource.getrlimit(resource.RLIMIT_NPROC)[0]
        usual = [f"--nofile={self._most_descriptors}:", f"--nproc={processes}:", "--as=unlimited:"]
        for pid in self.family()[:2]:
            self._set(pid, *usual)
        for pid in children(self.guardian):
            self._set(pid, *usual)

    def _set(self, pid, *limits):
        subprocess.run([*self._as_user, "prlimit", f"--pid={pid}", *limits], capture_output=True)

    def end_idle_hosts(self):
        for pid in children(self.guardian):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not children(self.guardian))

    def log(self):
        return self._log.read_text()

    def is_without_store(self):
        return self.log().count("starts nothing") > self.log().count("working again")

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0, self.log()
        return self.log()


@pytest.fixture
def reliq(monkeypatch):
    """In a folder that another user may enter, which pytest's own is not."""
    with tempfile.TemporaryDirectory() as folder, Reliq(f"{folder}/reliq.db", folder) as command:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        (command.folder / "jobs.py").write_text("import time\ndef nap(message): time.sleep(0.02)\n")
        yield command


def releases(reliq):
    query = "SELECT count(*) FROM reliq_journal WHERE event = 'release'"
    return reliq.store._database.read(lambda view: view.sql.value(query))


SPARE = {
    "nofile": [0, 1, 2, 4],
    "nproc": [0, 1, 2],
    "as": [MEGABYTE, 6 * MEGABYTE, 20 * MEGABYTE],
}


@pytest.mark.parametrize("form", ["shell", "python", "url"])
@pytest.mark.parametrize("limit", SPARE)
def test_no_limit_spends_an_attempt_and_the_backlog_ends_once_it_lifts(reliq, limit, form):
    is_exempt = limit == "nproc" and os.getuid() == 0
    worker = LimitedWorker(reliq, "-j", "4", as_user=is_exempt and 40000 + os.getpid() % 20000)
    with Server().start() as server:
        handler = {"shell": "sleep 0.02", "python": "python:jobs:nap", "url": server.url}[form]
        reliq.store.set_queue("q", handler=handler, delivery="at-most-once")
        ids = [reliq.store.enqueue("q", "x")]

        def is_finished():
            assert worker.process.poll() is None, worker.log()
            return all(state(reliq, each) in ("done", "dead") for each in ids[-4:])

        wait_until(is_finished)
        for turn, spare in enumerate(SPARE[limit]):
            if turn % 2:  # So that the limits meet both running hosts and starting ones.
                worker.end_idle_hosts()
            worker.limit(limit, spare)
            before = releases(reliq)
            ids += reliq.store.enqueue_many("q", ["x"] * 4)
            wait_until(
                lambda n=before: is_finished() or releases(reliq) > n or worker.is_without_store()
            )
            # A host that was starting may have inherited the limit after it was lifted elsewhere.
            wait_until(lambda: worker.lift() or is_finished())
    log = worker.stop()

    assert [[attempt.fault for attempt in history(reliq, n)] for n in ids] == [[None]] * len(ids)
    assert {reliq.store.get(n).attempts for n in ids} == {1}
    assert len(server.requests) == (len(ids) if form == "url" else 0)
    assert "Traceback" not in log
    reasons = [line.split(" ", 1)[1] for line in log.splitlines() if "running fewer" in line]
    assert len(reasons) == len(set(reasons))
    assert reasons or not releases(reliq)
    assert reasons or limit == "as"


def test_a_worker_with_no_memory_for_a_body_runs_it_once_it_has(reliq):
    worker = LimitedWorker(reliq, "q", "--handler", "wc -c")
    first = reliq.store.enqueue("q", "x")
    wait_until(lambda: state(reliq, first) == "done")
    worker.limit("as", 4 * MEGABYTE)
    large = reliq.store.enqueue("q", bytes(16 * MEGABYTE), delivery="at-most-once")
    wait_until(lambda: "short of memory" in worker.log())
    worker.lift()

    wait_until(lambda: state(reliq, large) == "done")
    assert [int(attempt.stdout) for attempt in history(reliq, large)] == [16 * MEGABYTE]
    assert "Traceback" not in worker.stop()


def test_a_worker_that_cannot_start_says_so_in_one_line_and_claims_nothing(reliq):
    message = reliq.store.enqueue("q", "x")
    errors = []
    for limit in (5, 6, 8):
        done = reliq.shell(
            f"ulimit -n {limit}; exec reliq worker q --handler true --drain", status=None
        )
        assert done.returncode in (1, 75)
        errors += done.err.splitlines()
    assert len(errors) == 3
    assert any("can't start: the host is short of file descriptors" in line for line in errors)
    assert (state(reliq, message), releases(reliq)) == ("ready", 0)


def test_drain_gives_up_if_nothing_can_start(reliq, inside, monkeypatch):
    (reliq.folder / "greedy.py").write_text("bytearray(1 << 60)\n")
    monkeypatch.setattr(backoff, "PATIENCE_SECONDS", 0.2)
    message = reliq.store.enqueue("q", "x", delivery="at-most-once")
    done = inside("worker", "q", "--handler", "python:greedy:run", "--drain", status=75)
    assert "no handler can start: the host is short of memory" in done.err
    assert (state(reliq, message), history(reliq, message)) == ("ready", [])


def test_capacity_falls_to_what_is_running_and_grows_back_by_steps():
    capacity, seen = Capacity(20), []
    capacity.shrink(3, "short of memory")
    while capacity.slots < 20:
        seen.append(capacity.slots)
        capacity.grows_at = 0
        capacity.grow()
    assert seen == [3, 4, 6, 10, 18]


def test_commands_get_the_callers_limit_on_descriptors(reliq):
    message = reliq.store.enqueue("q", "x")
    reliq.shell("ulimit -Sn 100; reliq worker q --handler 'ulimit -Sn' --drain")
    assert history(reliq, message)[0].stdout == b"100\n"


def test_the_guardian_outlasts_a_limit_below_the_descriptors_that_it_polls(reliq):
    handler = "touch started; until [ -e go ]; do sleep 0.05; done; echo tick; sleep 0.2"
    worker = LimitedWorker(reliq, "q", "--handler", handler)
    message_id = reliq.store.enqueue("q", "x")
    wait_until((reliq.folder / "started").exists)
    worker._set(worker.guardian, "--nofile=1:")
    (reliq.folder / "go").touch()
    wait_until(lambda: state(reliq, message_id) == "done" or worker.process.poll() is not None)
    assert [attempt.fault for attempt in history(reliq, message_id)] == [None], worker.log()
    worker.stop()


def test_a_pipe_above_a_limit_that_has_fallen_is_a_shortage():
    program = """import os, resource
from reliq_cli.process.guardian.launcher import Launcher
from reliq_cli.process.spawning import Spawn
resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
launcher, spawn, pipe = Launcher([]), Spawn(["true"], {}), os.dup2(1, 150)
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
try:
    launcher.launch(spawn, {1: pipe})
except OSError as error:
    print(launcher.explain(spawn, error).cause)"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"shortage\n"


def test_a_tick_with_no_descriptor_for_an_import_or_a_zone_costs_no_lease_and_no_queue(reliq):
    slow_handler = "touch started; until [ -e go ]; do sleep 0.05; done"
    reliq.store.set_queue("slow", handler=slow_handler, delivery="at-most-once")
    slow = reliq.store.enqueue("slow", "x")
    window = {"handler": "true", "downtime": ["0 0 29 2 * for 1s"]}
    reliq.store.set_queue("first", tz="Europe/Paris", **window)
    first = reliq.store.enqueue("first", "x")
    worker = LimitedWorker(reliq, "-j", "2", "--lease", "3")
    wait_until(lambda: state(reliq, first) == "done" and (reliq.folder / "started").exists())

    def lease_end():
        return reliq.store._database.read(lambda view: view.message(slow)).due_at

    # One to spare, which the gate takes. The least is what it has open between its commits.
    used = min(lowest_free_descriptor(worker.process.pid) for _ in range(200))
    worker._set(worker.process.pid, f"--nofile={used + 1}:")
    reliq.store.set_queue("second", tz="Asia/Tokyo", delivery="exactly-once", **window)
    second, before = reliq.store.enqueue("second", "x"), lease_end()
    wait_until(lambda: state(reliq, slow) != "running" or lease_end() > before + 3_000_000)
    worker.lift()
    (reliq.folder / "go").touch()
    wait_until(lambda: state(reliq, second) == "done" or "lacks" in worker.log())
    wait_until(lambda: state(reliq, slow) != "running")
    assert (state(reliq, slow), state(reliq, second)) == ("done", "done"), worker.log()
    worker.stop()
