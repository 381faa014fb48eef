"""A trial's first act: release 0.2 leaves work half done, and a migration is struck as it runs."""

import io
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from pathlib import Path

from support.command import wait_until
from torture import faults
from torture.checker import check_migration
from torture.evidence import Look
from torture.shim import BURNT
from torture.workload import HANDLED

RELEASE = "4395a68"
_LEASE = 8  # Long enough for its scripts to get somewhere, even on a busy machine.
_FORMAT = "SELECT value FROM reliq_meta WHERE name = 'format'"
_WORK = (
    "SELECT id, queue, state, body, attempts FROM reliq_view_messages ORDER BY id",
    "SELECT message_id, name, state FROM reliq_steps ORDER BY 1, 2",
    "SELECT tx, state FROM reliq_view_transactions ORDER BY 1",
    "SELECT id, queue, body FROM reliq_outbox ORDER BY id",
)


def unpack(folder):
    """Returns the release's command, or None without the git history."""
    archive = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE, "cli", "store"]
    if (packed := subprocess.run(archive, capture_output=True)).returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as files:
        files.extractall(folder, filter="data")
    command = folder / "reliq"
    command.write_text(
        f"#!{sys.executable}\nimport sys\n"
        f"sys.path[:0] = {[str(folder / 'cli'), str(folder / 'store')]}\n"
        "from reliq_cli.main import main\nmain()\n"
    )
    command.chmod(0o755)
    return command


def kill_a_worker_in(trial, *names):
    """Once these have started."""
    launcher = trial.launcher
    with launcher.started("worker", "-j", "12", "--lease", str(_LEASE)):
        wait_until(lambda: all(launcher.noted("start", name) for name in names), 600)
    launcher.kill_all()
    time.sleep(_LEASE)  # Until then, the migration would only wait.


def leave_work_half_done(trial):
    """Returns what the same user goes on to do after the upgrade."""
    caller, rng = trial.caller("old"), trial.rng
    caller.retry("retry.old", "fine")
    caller.once("task.old", "fine")
    caller.map("map.old", 4, "fine")
    caller.send("least-shell", ["fine"], key="old")
    scripts = [caller.script(kind, "hang") for kind in ("plain", "undo")]
    caller.script("await", "fine", answer_delay=8)
    parents = caller.send("least-shell", ["hang", "fail", "fine"], group="old")
    caller.send("children", ["fine"], needs=parents)
    for queue in rng.sample([queue for queue in HANDLED if queue != "exact-shell"], 3):
        caller.send(queue, ["slow", "fail", "fine" if queue.startswith("exact") else "hang"])
    trial.start_schedule("every-tick")
    kill_a_worker_in(trial, f"{scripts[0].name}.between", f"{scripts[1].name}.undoable")
    caller.send("source", ["fine"])
    staged = caller.stage(trial.must("begin", "--timeout", "1h").out.strip())
    caller.insert("COMMIT")

    def go_on():
        assert caller.end(staged, "commit", may_ask_again=True)
        assert caller.revoke("cancel", scripts[1].id, "--undo").status == 0
        caller.retry("retry.old", "fine")
        caller.once("task.old", "fine")
        caller.map("map.old", 6, "fine")
        caller.send("least-shell", ["fine"], key="old")

    return go_on


def _look(store, after=None):
    (format,), tables = store.results(_FORMAT, store.TABLES)
    work = None
    with suppress(*store.ERRORS):
        work = [row for rows in store.results(*_WORK) for row in rows]
    return Look(int(format[0]), [name for (name,) in tables], work, after)


def migrate(trial, growth):
    """Each try gets about `growth` times as far as the last. Returns the breaches."""
    launcher, rng = trial.launcher, trial.rng
    looks, moment = [_look(trial.store)], 2
    while not (breaches := check_migration(looks)):
        if looks[-1].after and looks[-1].after.status == 0:
            break
        assert len(looks) < 100, f"the migration never succeeds: {looks[-1].after}"
        moment = 1 + round(moment * rng.uniform(1, 2 * growth - 1))
        number = rng.choices((signal.SIGKILL, signal.SIGTERM), (4, 1))[0]
        told = launcher("migrate", fuse=(number, moment))
        if BURNT in told.err and told.status:
            launcher.count(number.name, "migrate")
        if told.status == 0 or rng.random() < 0.5:
            faults.lose_power(launcher, rng, 1 if told.status == 0 else rng.choice((1, 0.5, 0.05)))
        looks.append(_look(trial.store, told))
    return breaches
