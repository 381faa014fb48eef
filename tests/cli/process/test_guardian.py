"""The guardian when the host is short, and when it is itself killed."""

import os
import resource
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support.command import is_alive, wait_until
from support.trees import STUBBORN_TREE, children, wait_for_death, wait_for_tree

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc and F_SETSIG")

PRELUDE = """
import os, resource, select
from reliq_cli.process.channel import Channel
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.spawning import Spawn

def start(guardian, script, lend=None, **options):
    lent = lend and {3: lend.fileno()}
    return guardian.start(Spawn(["sh", "-c", script], {}, **options), float("inf"), lent)

def gather(guardian, count, kinds=("exited",)):
    found = []
    while len(found) < count:
        select.select([guardian], [], [])
        found += [event for event in guardian.events() if event.kind in kinds]
    return found

def limit(soft, hard):
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
"""


def check(script):
    """In a process of its own, as a hard limit can't be raised again."""
    argv = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("descriptors", range(30, 35))
def test_a_shortage_starts_nothing_and_leaks_nothing(descriptors):
    check(f"""
        limit({descriptors}, {descriptors})
        with Guardian() as guardian:
            rounds = []
            for _ in range(2):
                for _ in range(20):
                    start(guardian, "exec sleep 60")
                events = gather(guardian, 20, ("started", "exited"))
                running = [event.job for event in events if event.kind == "started"]
                for ended in [event.detail for event in events if event.kind == "exited"]:
                    assert (ended.cause, ended.outcome().kind) == ("shortage", "unstarted")
                    assert b"file descriptors" in ended.stderr
                for job in running:
                    guardian.stop(job, at_once=True)
                gather(guardian, len(running))
                rounds.append(len(running))
            assert 0 < rounds[0] == rounds[1] < 20, rounds
    """)


def test_no_command_gets_a_slot_while_an_exit_stays_unrecorded(tmp_path):
    check(f"""
        os.chdir({str(tmp_path)!r})
        with Guardian() as guardian:
            # The second ends so late that the third finds the first unrecorded for too long.
            start(guardian, "echo 1 >> ran", slots=1)
            start(guardian, "sleep 0.06; echo 2 >> ran", slots=1)
            start(guardian, "echo 3 >> ran", slots=1)
            guardian.flush()
            causes = [event.detail.cause for event in gather(guardian, 3)]
            assert (causes[2], open("ran").read().split()[2:]) == ("recalled", []), causes

            guardian.note_recorded()
            start(guardian, "echo 4", slots=1)
            guardian.flush()
            (event,) = gather(guardian, 1)
            assert (event.detail.cause, event.detail.stdout) == (None, b"4\\n")
    """)


def test_a_stop_starts_none_of_the_commands_that_wait_for_its_slot(tmp_path):
    check(f"""
        os.chdir({str(tmp_path)!r})
        with Guardian() as guardian:
            first = start(guardian, "touch began; exec sleep 60", slots=1)
            waiting = [start(guardian, "touch ran", slots=1) for _ in range(3)]
            guardian.flush()
            while not os.path.exists("began"):
                select.select([], [], [], 0.005)
            guardian.stop(first, at_once=True)
            kinds = {{}}
            while first not in kinds:
                kinds |= {{each.job: each.detail.outcome().kind for each in gather(guardian, 1)}}
        assert kinds == {{first: "interrupted"}} | dict.fromkeys(waiting, "unstarted"), kinds
        assert not os.path.exists("ran")
    """)


def test_it_raises_its_own_limit_and_commands_get_the_callers():
    check("""
        limit(24, 500)
        with Guardian() as guardian:
            for _ in range(20):
                start(guardian, "exec sleep 60")
            gather(guardian, 20, ("started",))
            ours, theirs = Channel.pair()
            start(guardian, "ulimit -n; cat; echo lent >&3", theirs, stdin=b"input")
            assert gather(guardian, 1)[0].detail.stdout == b"24\\ninput"
            assert os.read(ours.fileno(), 10) == b"lent\\n"
    """)


@on_linux
def test_a_lent_descriptor_that_it_has_no_room_for_is_a_shortage():
    check("""
        with Guardian() as guardian:
            start(guardian, "true")
            gather(guardian, 1)
            resource.prlimit(guardian.pid, resource.RLIMIT_NOFILE, (3, 100))
            start(guardian, "true", Channel.pair()[0])
            assert gather(guardian, 1)[0].detail.cause == "shortage"
    """)


def test_a_caller_that_is_short_sends_nothing():
    check("""
        with Guardian() as guardian:
            ours, theirs = Channel.pair()
            limit(3, 100)
            try:
                start(guardian, "echo first", theirs)
            except OSError:
                limit(100, 100)
                start(guardian, "echo second")
            assert gather(guardian, 1)[0].detail.stdout == b"second\\n"
    """)


def test_a_lent_descriptor_stays_open_until_it_has_arrived():
    """macOS can lose one that the sender closes sooner."""
    check("""
        with Guardian() as guardian:
            ours, theirs = Channel.pair()
            before = len(os.listdir("/dev/fd"))
            start(guardian, "true", theirs)
            theirs.close()
            assert len(os.listdir("/dev/fd")) == before
            gather(guardian, 1)
            assert len(os.listdir("/dev/fd")) == before - 1
    """)


def test_only_the_guardian_sets_its_group():
    """On macOS, setpgid can fail when parent and child both call it."""
    check("""
        parent, real = os.getpid(), os.setpgid
        os.setpgid = lambda *ids: os._exit(9) if os.getpid() == parent else real(*ids)
        with Guardian(in_foreground=True) as guardian:
            start(guardian, "ps -o pgid= -p $PPID")
            assert int(gather(guardian, 1)[0].detail.stdout) == guardian.pid
    """)


def test_a_umask_is_for_its_own_command_alone():
    check("""
        os.umask(0o022)
        with Guardian() as guardian:
            for umask, shown in [(0o077, b"0077\\n"), (None, b"0022\\n"), (0, b"0000\\n")]:
                start(guardian, "umask", umask=umask)
                assert gather(guardian, 1)[0].detail.stdout == shown
    """)


@on_linux
@pytest.mark.parametrize("verb", [["once", "t", "--", "sh", "-c"], ["worker", "q", "--handler"]])
def test_the_tree_dies_when_reliq_and_its_guardian_are_both_killed(reliq, verb):
    reliq.store.enqueue("q", b"")
    process = reliq.start(*verb, STUBBORN_TREE)
    pids = wait_for_tree(reliq)
    (guardian,) = children(process.pid)
    wait_until(lambda: "poll" in Path(f"/proc/{guardian}/wchan").read_text())
    for number in (signal.SIGSTOP, signal.SIGKILL):  # Neither may see the other go.
        os.kill(process.pid, number)
        os.kill(guardian, number)
    wait_for_death(pids)


@on_linux
def test_a_command_that_was_not_yet_reported_dies_with_the_guardian(tmp_path):
    check(f"""
        import time
        from reliq_cli.process.groups import Tether
        from reliq_store.model.errors import ReliqError

        def die(_, group):
            with open("{tmp_path}/pid", "w") as file:
                file.write(str(group))
            os.kill(os.getpid(), 9)

        Tether.attach = die
        with Guardian() as guardian:
            start(guardian, "exec sleep 100")
            try:
                gather(guardian, 1)
            except ReliqError as error:
                assert "was killed" in str(error)
    """)
    wait_until(lambda: not is_alive(int((tmp_path / "pid").read_text())), timeout=20)


def test_a_handlers_own_child_is_not_left_stopped(reliq):
    reliq.store.enqueue("q", b"")
    handler = "sh -c 'kill -TSTP $$; touch resumed'; true"
    reliq("worker", "q", "--drain", "--handler", handler)
    assert (reliq.folder / "resumed").exists()


def test_a_handlers_history_tells_of_leftovers(reliq):
    reliq.store.enqueue("q", b"")
    reliq("worker", "q", "--drain", "--handler", "sleep 60 &")
    assert "left processes running" in reliq("inspect", 1, "--json").out


@pytest.mark.parametrize("verb", [["run"], ["once", "t"], ["atomic"]], ids=lambda verb: verb[0])
def test_no_limit_on_descriptors_spends_an_attempt(reliq, verb):
    """Each limit in turn, until the command runs."""
    reliq.store.enqueue("other", b"")
    said = []
    for limit in range(6, 40):
        process = reliq.start(
            *verb,
            *("--", "touch", "ran"),
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_NOFILE, (n, n)),
        )
        errors = process.communicate()[1].decode()
        if (reliq.folder / "ran").exists():
            break
        assert errors.startswith("reliq: ")
        assert errors.count("\n") == 1
        said.append((process.returncode, "short of file descriptors" in errors))
    assert (0 if verb == ["run"] else 75, True) in said
    spent = "SELECT count(*) FROM reliq_messages WHERE attempts > 0 OR state != 'ready'"
    assert reliq("query", spent, "--format", "tsv").out.split()[-1] == "0"
