"""`lock` and `--lock`, between real processes."""

import signal

import pytest

from support.command import is_alive, wait_until

HOLD = ("sh", "-c", "echo $$ > pid; until [ -e go ]; do sleep 0.02; done")


def in_line(reliq):
    return sum(len(lock.holders + lock.waiters) for lock in reliq.store.status().locks)


def join(reliq, *args):
    before = in_line(reliq)
    process = reliq.start(*args)
    wait_until(lambda: in_line(reliq) > before)
    return process


def pid_of_command(reliq):
    path = reliq.folder / "pid"
    return int(wait_until(lambda: path.exists() and path.read_text()))


def test_it_is_a_safe_prefix_and_a_call_inside_it_passes(reliq):
    inner = "cd /; reliq lock db -- reliq retry --lock db --lock-wait 0 cat; exit 7"
    assert reliq("lock", "db", "--", "sh", "-c", inner, input="data", status=7).out == "data"
    reliq("run", "--strict", "--lock", "db", "reliq", "lock", "db", "--wait", 0, "--", "true")
    reliq("lock", "db", "--wait", 0, "--", "./missing", status=127)
    assert in_line(reliq) == 0


def test_a_line_of_shell_given_as_the_program_stays_out_of_the_log(reliq):
    reliq("lock", "db", "--", "curl --user me:SEKRETword", status=127)
    assert {entry.detail for entry in reliq.store.log()} == {"db, by curl"}


def test_waiters_of_every_kind_go_in_order_of_arrival(reliq_on_each):
    reliq = reliq_on_each
    note = ("--", "sh", "-c", "echo $0 >> order")
    calls = [join(reliq, "lock", "db", "--", *HOLD), join(reliq, "lock", "db", *note, "a")]
    calls.append(join(reliq, "retry", "--lock", "db", *note, "b"))
    reliq("run", "--later", "--lock", "db", *note, "c")
    calls += [join(reliq, "worker", "--drain"), join(reliq, "lock", "db", *note, "d")]
    (lock,) = reliq.json("status")["locks"]
    assert (lock["name"], len(lock["holders"]), len(lock["waiters"])) == ("db", 1, 4)
    (reliq.folder / "go").touch()
    errors = [call.communicate()[1].decode() for call in calls]
    assert [call.returncode for call in calls] == [0] * 5
    assert [text.count("lock 'db' is held by sh") for text in errors] == [0, 1, 1, 1, 1]
    assert (reliq.folder / "order").read_text().split() == list("abcd")


def test_those_that_give_up_exit_75_and_leave_the_line(reliq):
    join(reliq, "lock", "db", "--", *HOLD)
    assert "is held by sh" in reliq("lock", "db", "--wait", 0, "--", "false", status=75).err
    reliq("lock", "db", "--wait", "50ms", "--", "false", status=75)
    reliq("retry", "--lock", "db", "--lock-wait", "50ms", "false", status=75)
    reliq("run", "--lock", "db", "--lock-wait", 0, "false", status=75)
    for waiting in (("lock", "db"), ("retry", "--lock", "db")):
        (waiter := join(reliq, *waiting, "--", "false")).terminate()
        assert waiter.wait() == 143
    reliq("lock", "db", "--slots", 2, "--wait", 0, "--", "true")
    assert in_line(reliq) == 1


@pytest.mark.parametrize("holder", ["lock", "retry", "worker"])
def test_a_killed_holder_frees_it_at_once_but_only_when_its_command_has_gone(reliq_on_each, holder):
    reliq, lease = reliq_on_each, ("--lease", "1h")
    if holder == "worker":
        reliq("run", "--later", "--lock", "db", "--", *HOLD)
    words = {"lock": ("db", "--", *HOLD), "retry": ("--lock", "db", *HOLD), "worker": ()}[holder]
    killed = join(reliq, holder, *lease, *words)
    pid = pid_of_command(reliq)
    killed_waiter = join(reliq, "lock", "db", *lease, "--", "true")
    waiter = join(reliq, "lock", "db", *lease, "--", "sh", "-c", f"! kill -0 {pid}")
    killed_waiter.kill()
    killed.kill()
    assert waiter.wait(60) == 0


def test_a_suspended_holder_loses_its_command_before_its_lock(reliq):
    holder = join(reliq, "lock", "db", "--lease", "2s", "--", *HOLD)
    pid = pid_of_command(reliq)
    holder.send_signal(signal.SIGSTOP)
    reliq("lock", "db", "--", "sh", "-c", f"! kill -0 {pid}")
    assert not is_alive(pid)
    holder.send_signal(signal.SIGCONT)
    assert holder.wait() == 137


def test_of_two_that_wait_for_each_other_one_is_told_and_the_other_goes_on(reliq_on_each):
    reliq, wait = reliq_on_each, "until [ -e go ]; do sleep 0.02; done"
    calls = [
        join(reliq, "lock", "a", "--", "sh", "-c", f"{wait}; reliq retry --lock b true"),
        join(reliq, "run", "--strict", "--lock", "b", "sh", "-c", f"{wait}; reliq lock a -- true"),
    ]
    (reliq.folder / "go").touch()
    told = sorted((call.wait(60), b"deadlock" in call.stderr.read()) for call in calls)
    assert told == [(0, False), (4, True)]


def test_a_drain_does_not_wait_for_a_holder_that_is_not_running(reliq):
    reliq("run", "--later", "--lock", "db", "reliq", "sleep", "2h")
    waiter = int(reliq("run", "--later", "--lock", "db", "true").out)
    reliq("worker", "--drain")
    assert "is held by message 1" in reliq.json("inspect", waiter)["why"]
    assert "others wait for lock 'db'" in reliq("doctor").out


def test_commands_that_are_left_for_a_worker_hold_nobody_up_while_there_is_none(reliq):
    holder = join(reliq, "lock", "db", "--", *HOLD)
    for word in "ab":
        reliq("run", "--lock", "db", "sh", "-c", f"echo {word} >> order")
    (reliq.folder / "go").touch()
    holder.wait()
    reliq("lock", "db", "--wait", 0, "--", "true")
    reliq("worker", "--drain", "-j", 2)
    assert (reliq.folder / "order").read_text() == "a\nb\n"


def test_the_undos_of_a_retry_run_under_its_lock(reliq):
    undo = "RELIQ_HELD_LOCKS= reliq lock db --wait 0 -- true; echo $? >> seen"
    reliq.script("job", f"for s in a b; do reliq step $s --undo '{undo}' -- true; done; exit 3")
    reliq("retry", "--retries", 0, "--lock", "db", "--undo-on-death", "./job", status=3)
    assert (reliq.folder / "seen").read_text() == "75\n75\n"
    assert [entry.state for entry in reliq.store.log() if entry.event == "lock"] == [
        "held",
        "freed",
    ]


def test_no_undo_runs_over_later_work_once_one_was_refused(reliq_on_each):
    reliq = reliq_on_each
    undo = "test -e ok && echo $RELIQ_STEP >> undone"
    reliq.script("job", f"for s in a b; do reliq step $s --undo '{undo}' -- true; done; exit 3")
    call = ("retry", "--lock", "db", "--retries", 0, "--undo-on-death")
    reliq(*call, "--name", "old", "./job", status=3)
    assert "not yet undone" in (screen := reliq("status").out)
    assert "reliq inspect 2\n" in screen
    assert "replay 1" not in screen
    (reliq.folder / "ok").touch()
    reliq("replay", 2)
    reliq(*call, "--name", "new", "true")
    reliq("worker", "--drain")
    assert not (reliq.folder / "undone").exists()
    assert [reliq.store.get(undo_id).fault for undo_id in (2, 3)] == ["lock:out-of-order"] * 2
    assert reliq.json("status")["locks"] == []
    reliq("cancel", "old", "--undo", "--out-of-order")
    assert (reliq.folder / "undone").read_text() == "b\na\n"


def test_a_script_is_not_suspended_while_a_call_in_it_holds_a_lock(reliq):
    reliq("run", "--later", "reliq", "lock", "db", "--", "reliq", "ask", "Go?", "--timeout", "6s")
    reliq("worker", "--drain")
    assert [attempt.fault for attempt in reliq.store.history(1)] == ["exit:75"]


def test_a_schedule_takes_its_lock(inside):
    inside("schedule", "set", "tidy", "every 1h", "--lock", "db", "--lock-wait", "5m", "--", "true")
    assert 'lock = "db"' in inside("config").out
    inside("schedule", "run", "tidy")
    assert inside.json("inspect", 1)["policy"]["lock"] == "db"


def test_each_run_of_a_schedule_holds_its_lock_and_frees_it(reliq_on_each):
    reliq = reliq_on_each
    script = "! RELIQ_HELD_LOCKS= reliq lock --wait 0 db -- true && reliq lock --wait 0 db -- true"
    reliq("schedule", "set", "tidy", "@yearly", "--lock", "db", "--", "sh", "-c", script)
    for runs in (1, 2):
        reliq("schedule", "run", "tidy")
        reliq("worker", "--drain")
        assert (reliq.store.count(state="done"), reliq.store.status().locks) == (runs, [])


@pytest.mark.parametrize(
    "words",
    [
        ("lock", "", "--", "true"),
        ("lock", "db", "--slots", 0, "--", "true"),
        ("lock", "db", "--", ""),
        ("retry", "--lock-wait", "1s", "true"),
        ("retry", "--lock", "a", "--lock", "b", "true"),
        ("cancel", 1, "--out-of-order"),
    ],
)
def test_bad_input_makes_no_store(inside, reliq, words):
    assert inside(*words, status=2).err.count("\n") == 1
    assert not (reliq.folder / "reliq.db").exists()


DEPLOY = """set -e
reliq step migrate --undo "echo undo $1 >> log" -- sh -c "echo migrate $1 >> log"
reliq step switch -- sh -c "test ! -e broken-$1 && echo switch $1 >> log"
"""


def deploy(reliq, version, *options, is_outside=False, status=0):
    retry = ("retry", "--name", version, "--retries", 0, *options, "--")
    lock = ("lock", "prod", "--")
    words = (*lock, "reliq", *retry) if is_outside else (*retry, "reliq", *lock)
    return reliq(*words, "sh", "-c", DEPLOY, "_", version, status=status)


def logged(reliq):
    return (reliq.folder / "log").read_text().splitlines()


@pytest.mark.parametrize("is_outside", [False, True])
def test_steps_inside_a_lock_are_not_resumed_or_undone_over_later_work(reliq, is_outside):
    (reliq.folder / "broken-v1").touch()
    deploy(reliq, "v1", is_outside=is_outside, status=1)
    reliq("lock", "prod", "--", "true")
    deploy(reliq, "v1", is_outside=is_outside, status=1)
    deploy(reliq, "v2", is_outside=is_outside)
    (reliq.folder / "broken-v1").unlink()
    refusal = "('v2') has started under lock 'prod' since; --out-of-order"
    refused = deploy(reliq, "v1", is_outside=is_outside, status=4).err
    assert (refusal in refused, "--fresh starts it over" in refused) == (True, True)
    assert refusal in " ".join(reliq("inspect", "v1").out.split())
    assert "replay --out-of-order" in reliq("status").out
    reliq("export", "all.jsonl")
    reliq("import", "--db", "copy.db", "all.jsonl")
    assert refusal in reliq("cancel", "--db", "copy.db", "v1", "--undo", status=4).err
    deploy(reliq, "v1", "--out-of-order", is_outside=is_outside)
    reliq("cancel", "v1", "--undo")
    assert logged(reliq) == ["migrate v1", "migrate v2", "switch v2", "switch v1", "undo v1"]
    assert "undos of message 1 have started" in reliq("cancel", "v2", "--undo", status=4).err


@pytest.mark.parametrize("options", [("--name", "v1"), ("--undo-on-death",)])
def test_a_script_that_is_overtaken_between_attempts_dies_at_once(reliq_on_each, options):
    reliq = reliq_on_each
    (reliq.folder / "deploy").write_text(DEPLOY)
    (reliq.folder / "broken-v1").touch()
    text = """echo >> attempts; reliq lock prod -- sh deploy v1 && exit
              rm broken-v1 && reliq retry --name v2 --lock prod sh deploy v2; exit 1"""
    done = reliq("retry", *options, "--interval", 0, "sh", "-c", text, status=4)
    assert "('v2') has started under lock 'prod' since; --out-of-order" in done.err
    assert logged(reliq) == ["migrate v1", "migrate v2", "switch v2"]
    assert (reliq.folder / "attempts").read_text() == "\n\n"
    assert "replay --out-of-order" in reliq("status").out


def test_a_script_may_take_a_lock_again_and_call_other_work_inside_it(reliq):
    text = """set -e; reliq step outside -- true
              reliq lock prod -- reliq step a -- true
              reliq retry --name other --lock prod true
              reliq lock prod -- sh -ec 'reliq step b -- true
                  reliq retry --name inner --retries 0 reliq step c -- test $RELIQ_ATTEMPT = 2'"""
    reliq("retry", "--name", "outer", "--retries", 1, "--interval", 0, "sh", "-c", text)


def test_the_messages_of_a_worker_inside_a_lock_have_no_order(reliq):
    text = "reliq step a -- true && test $RELIQ_ATTEMPT = 2"
    for _ in range(2):
        reliq("run", "--later", "--retries", 0, "sh", "-c", text)
    reliq("lock", "only-one", "--", "reliq", "worker", "--drain")
    reliq("replay", 1, 2)
    reliq("lock", "only-one", "--", "reliq", "worker", "--drain")
    assert [reliq.store.get(n).state for n in (1, 2)] == ["done", "done"]


def test_the_short_help_shows_the_safe_ways(inside):
    assert "--lock NAME" in inside("retry", "--help").out
    assert "--delivery" in inside("map", "--help").out


def test_a_name_that_is_skipped_names_the_work_that_has_had_its_lock_since(reliq_on_each):
    def call(version, *options):
        words = ("--name", version, "--lock", "prod", *options, "sh", "-c", f"echo {version} >live")
        return reliq_on_each("retry", *words).err

    call("v1"), call("v2")
    assert "--fresh" not in call("v2")
    assert "('v2') has started under lock 'prod' since; --fresh runs 'v1' again" in call("v1")
    call("v1", "--fresh")
    assert (reliq_on_each.folder / "live").read_text() == "v1\n"


def test_a_waiter_that_is_moved_away_holds_up_none_of_its_old_queue(reliq_on_each):
    reliq = reliq_on_each
    holder = reliq.start("lock", "db", "--", "sh", "-c", "echo; exec sleep 600")
    holder.stdout.readline()
    for _ in range(2):
        reliq("run", "-q", "a", "--lock", "db", "true")
    holder.terminate()
    holder.wait()
    reliq.store.pause("parked")
    reliq("move", 1, "--to", "parked")
    reliq("worker", "--drain")
    assert [message.state for message in reliq.store.list()] == ["ready", "done"]


def test_a_script_is_not_pruned_while_its_undos_have_its_lock(reliq):
    script = ("sh", "-c", "reliq step a --undo true -- false")
    reliq("run", "--retries", 0, "--lock", "db", "--undo-on-death", *script, status=1)
    assert "keeps its lock" in reliq("prune", "--state", "dead", 1, status=4).err
    reliq("worker", "--drain")
    reliq("prune", "--state", "dead", 1)


def test_the_undos_of_a_scheduled_script_take_the_lock_that_its_steps_had(reliq):
    undo = "RELIQ_HELD_LOCKS= reliq lock --wait 0 db -- true || echo held > log"
    script = ("reliq", "lock", "db", "--", "reliq", "step", "a", "--undo", undo, "--", "false")
    reliq("schedule", "set", "job", "@yearly", "--undo-on-death", "--", *script)
    reliq("schedule", "run", "job")
    reliq("worker", "--drain")
    assert (logged(reliq), reliq.store.status().locks) == (["held"], [])
