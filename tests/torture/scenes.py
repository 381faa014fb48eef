"""Short plays with no random fault, in each of which one guarantee is at stake."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from support.command import wait_until
from torture import faults, processes, upgrade


def _until_noted(trial, event, name):
    wait_until(lambda: trial.launcher.noted(event, name))


def _worker(trial, *options):
    return trial.launcher.started("worker", *trial.launcher.leased, *options)


def _stop(worker):
    worker.send(signal.SIGTERM)
    worker.wait()


def _work_until(trial, *notes):
    with _worker(trial, "-j", "4", "--grace", "0") as worker:
        for note in notes:
            _until_noted(trial, *note)
        _stop(worker)


def one_message(queue, mood):
    return lambda caller, trial: caller.send(queue, [mood])


def one_script(kind, mood):
    return lambda caller, trial: caller.script(kind, mood)


def a_commit(caller, trial):
    caller.atomic(fails=False)


def a_transaction(caller, trial):
    caller.send("source", ["fine"])
    caller.begin_and_end("commit", timeout="1m")


def a_session(caller, trial):
    caller.send("source", ["fine"])
    caller.session(["commit"], timeout="1m")


def a_group_whose_head_hangs(caller, trial):
    head, second = caller.send("least-shell", ["hang", "fine"], group="g").values()
    _work_until(trial, ("alive", head), ("end", second))


def a_key_used_again(caller, trial):
    caller.send("least-shell", ["fine"], key="k")
    trial.launcher("worker", "--drain")
    caller.send("least-shell", ["fine"], key="k")


def a_task_called_twice(caller, trial):
    caller.once("task1", "fine")
    caller.once("task1", "fine")


def a_retry_called_twice(caller, trial):
    caller.retry("retry1", "fine")
    caller.retry("retry1", "fine")


def a_map_called_twice(caller, trial):
    for _ in range(2):
        caller.map("map1", 3, "fine")


def fed(way):
    return lambda caller, trial: caller.feed(way, "fail", retries="1")


def labelled(way, mood):
    return lambda caller, trial: caller.label(way, mood)


def an_alert(cause, mood="fine"):
    return lambda caller, trial: caller.alert(cause, mood)


def _asking(caller, trial):
    """Its `ask` is killed once it has asked, and so takes no answer until a worker resumes it."""
    with _attempt_by_hand(caller, trial, "ask", "fine") as (script, receipt):
        wait_until(lambda: trial.store.rows("SELECT 1 FROM reliq_steps WHERE kind = 'ask'"))
    trial.launcher.kill_all()
    trial.must("nack", receipt)
    return script


def two_answers(caller, trial):
    script = _asking(caller, trial)
    caller.answer(script, "reject")
    caller.answer(script, "approve")


def a_rejection(caller, trial):
    caller.answer(_asking(caller, trial), "reject")


def an_approval_by_the_starter(caller, trial):
    caller.answer(_asking(caller, trial), "approve", as_starter=True)


def an_old_script_was_killed(trial):
    script = trial.caller("old").script("plain", "hang")
    upgrade.kill_a_worker_in(trial, f"{script.name}.between")


def an_old_message_waits(trial):
    trial.caller("old").send("least-shell", ["fine"])


def an_old_retry_is_done(trial):
    caller = trial.caller("old")
    caller.retry("retry1", "fine")
    return lambda: caller.retry("retry1", "fine")


def an_outbox_commit(caller, trial):
    caller.insert("COMMIT")


def a_child_of_two(caller, trial):
    """One parent dies as its worker stops, after the other is done."""
    parents = caller.send("least-shell", ["fine"]) | caller.send("most-shell", ["hang"])
    (child,) = caller.send("children", ["fine"], needs=parents).values()
    _work_until(trial, ("end", child))


def a_few_ticks(caller, trial):
    trial.start_schedule("every-tick")
    with _worker(trial) as worker:
        wait_until(trial.launcher.notes)
        _stop(worker)


def a_cancel(caller, trial):
    (message_id,) = caller.send("least-shell", ["fine"])
    caller.revoke("cancel", message_id)


def a_replay_while_the_handler_lingers(caller, trial):
    """Its worker is suspended, and so has not stopped it."""
    ((message_id, name),) = caller.send("least-patient", ["linger"]).items()
    with trial.launcher.started("worker", "--lease", "1m") as worker:
        _until_noted(trial, "start", name)
        with faults.suspended_between_writes(worker):
            caller.revoke("cancel", message_id)
            caller.revoke("replay", message_id)
            trial.launcher("worker", "--drain")
            noted = len(trial.launcher.notes())
            wait_until(lambda: len(trial.launcher.notes()) > noted)
        _stop(worker)


def _beside_a_holder(trial, disturb):
    """Another asks for the lock, while the first goes on noting that it holds it."""
    words = ("--lock", "lock1", "--lease", "1m", "--", "./locked.sh", "lock1", "wait")
    with trial.launcher.started("retry", *words) as first:
        _until_noted(trial, "holds", "lock1")
        with disturb(first):
            trial.launcher("lock", "lock1", "--wait", "0", "--", "./locked.sh", "lock1", "fine")
            noted = len(trial.launcher.notes())
            wait_until(lambda: len(trial.launcher.notes()) > noted)
        _stop(first)


def a_lock_that_is_held(caller, trial):
    _beside_a_holder(trial, nullcontext)


def a_cancelled_holder_lingers(caller, trial):
    """It is suspended, and so has not stopped its command."""

    @contextmanager
    def cancelled(call):
        with faults.suspended_between_writes(call):
            assert trial.launcher("cancel", "1").status == 0
            yield

    _beside_a_holder(trial, cancelled)


def a_worker_is_terminated(caller, trial):
    (name,) = caller.send("least-patient", ["hang"]).values()
    _work_until(trial, ("alive", name))


def a_guardian_is_killed(caller, trial):
    with trial.launcher.started("run", "--lease", "5", "--", "./work.sh", "r1", "hang") as run:
        _until_noted(trial, "alive", "r1")
        (guardian,), _ = processes.family(run.pid)
        wait_until(lambda: processes.is_asleep(guardian))
        assert processes.kill_marked(guardian, trial.launcher.mark)
        run.wait()


def no_process_can_start(caller, trial):
    (name,) = caller.send("least-shell", ["fine"]).values()
    with _worker(trial) as worker:
        _until_noted(trial, "end", name)
        with trial.launcher.shim.no_new_processes(processes.family(worker.pid)[0]) as was_refused:
            (message_id,) = caller.send("least-shell", ["fine"])
            wait_until(was_refused)
            # Enqueued, claimed, and given back or failed.
            log = f"SELECT 1 FROM reliq_view_log WHERE message_id = {message_id}"
            wait_until(lambda: len(trial.store.rows(log)) >= 3)
        _stop(worker)


@contextmanager
def _attempt_by_hand(caller, trial, kind, mood):
    """With no worker, whose own commits would sync those of the steps."""
    script = caller.script(kind, mood)
    receipt = json.loads(trial.launcher("receive", "scripts", "--lease", "1h").out)["receipt"]
    body = f"{script.name} {kind} {mood}"
    with trial.launcher.program(["./script.sh"], body, {"RELIQ_RECEIPT": receipt}):
        yield script, receipt


def an_undo(caller, trial):
    with _attempt_by_hand(caller, trial, "undo", "fine") as (script, _):
        _until_noted(trial, "end", f"{script.name}.undoable")
    trial.launcher.kill_all()
    caller.revoke("cancel", script.id, "--undo")


@contextmanager
def _ending_in_power_loss(trial):
    """Another program has the store open, as the last to close it would sync it."""
    with trial.store.kept_open("SELECT 1 FROM reliq_meta"):
        trial.caller("first").send("source", ["fine"])  # A new log's header is always synced.
        yield
        trial.launcher.kill_all()
    faults.lose_power(trial.launcher, trial.rng, 1)


def power_fails_after(scene):
    def play(caller, trial):
        with _ending_in_power_loss(trial):
            scene(caller, trial)

    return play


def power_fails_after_results(caller, trial):
    caller.map("map1", 3, "fine", has_results=True)
    faults.lose_power(trial.launcher, trial.rng, 1)


def power_fails_between_maps(name, mood, *options, size=3):
    """The mood `last` has the first call killed at its next sync, and `hang` leaves that to us."""

    def play(caller, trial):
        with _ending_in_power_loss(trial), ThreadPoolExecutor() as pool:
            first = pool.submit(caller.map, name, size, mood, options, jobs=1)
            if mood == "hang":
                _until_noted(trial, "start", f"{name}.0")
                trial.launcher.kill_all()
            first.result()
        (trial.launcher.folder / "shim" / "failing").unlink(missing_ok=True)
        (trial.launcher.folder / "go").touch()
        caller.map(name, size, mood, options, jobs=1)

    return play


def power_fails_after_a_killed_write_was_repeated(caller, trial):
    """The next to open the store finds the write in the log, though it was never synced."""
    with trial.store.kept_open("SELECT 1 FROM reliq_meta"):
        caller.send("source", ["fine"])
        with trial.launcher.shim.failing_syncs():
            caller.send("least-shell", ["fine"], key="k")
    with trial.store.kept_open("SELECT 1 FROM reliq_meta"):
        caller.send("least-shell", ["fine"], key="k")
    faults.lose_power(trial.launcher, trial.rng, 1)


def power_fails_in_an_attempt(caller, trial):
    (name,) = caller.send("most-shell", ["hang"]).values()
    with _ending_in_power_loss(trial), trial.launcher.started("worker", "--lease", "5"):
        _until_noted(trial, "alive", name)
    (trial.launcher.folder / "go").touch()  # A second start would hang until its timeout.


def power_fails_in_a_script(kind, hanging):
    def play(caller, trial):
        with (
            _ending_in_power_loss(trial),
            _attempt_by_hand(caller, trial, kind, "hang") as (script, receipt),
        ):
            _until_noted(trial, "start", f"{script.name}.{hanging}")
        if kind == "undo":
            caller.revoke("cancel", script.id, "--undo")
        else:
            assert trial.launcher("nack", receipt).status == 0

    return play
