"""`output`, and how a running attempt's output reaches the store."""

import os
import pty

import pytest

from reliq_cli.process import live_output
from reliq_store.model.outcomes import CUT_MARK
from support.attempts import faults, history, state
from support.command import wait_until
from support.memory import measured
from support.samples import outside

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"
SLOW = f"echo early; echo warned >&2; {UNTIL_GO}; echo late"
PYTHON = """
import os, sys, time

def slow(message):
    print("early")
    print("warned", file=sys.stderr)
    while not os.path.exists("go"):
        time.sleep(0.02)
    return "late\\n"
"""


def pieces(reliq):
    query = "SELECT stream, start, data FROM reliq_output ORDER BY stream DESC, start"
    return [tuple(row) for row in reliq.store._database.read(lambda view: view.sql.rows(query))]


def worked(reliq, *scripts, **options):
    reliq.store.set_queue("q", handler="sh", **options)
    ids = reliq.store.enqueue_many("q", scripts)
    reliq("worker", "--drain")
    return ids


def test_it_prints_exact_bytes_in_order_of_id(reliq_on_each):
    reliq = reliq_on_each
    worked(reliq, r"printf 'a\000\377\033'", r"printf 'b\n\nc'; echo e >&2", "true")
    assert reliq("output", 3, 2, 1).stdout == b"a\0\xff\x1b\nb\n\nc"
    assert reliq("output", 1, 3).stdout == b"a\0\xff\x1b"
    assert reliq("output", "-q", "q", "--tag").stdout == b"1\ta\0\xff\x1b\n2\tb\n2\t\n2\tc\n"
    assert reliq("output", "--grep", "e", "--stderr").out == "e\n"
    assert reliq("output", 1, 2, "--last").out == "b\n\nc"


def test_it_prints_the_last_attempt_or_the_one_asked_for(reliq):
    worked(reliq, "echo try $RELIQ_ATTEMPT; false", retries=1, interval=0)
    reliq.store.enqueue("q", "true")
    assert reliq("output", 1).out == "try 2\n"
    assert reliq("output", "-q", "q", "--attempt", 1).out == "try 1\n"
    assert "no attempt 3" in reliq("output", 1, "--attempt", 3, status=3).err
    assert "has not run" in reliq("output", 2).err
    assert reliq("output", 1, 9, status=3).out == ""
    assert "no message matches" in reliq("output", "-q", "other", "--follow", status=3).err
    reliq("output", status=2)


def test_cut_output_is_printed_without_the_mark_and_exits_1(reliq):
    lookalike = f"echo '{CUT_MARK.decode().strip()}'"
    worked(
        reliq, "printf %040d 1", "printf %041d 1; printf %050d 2 >&2", lookalike, output_limit=40
    )
    assert reliq("output", 1).out == "1".zfill(40)
    assert reliq("output", 2, "--stderr", status=1).out == "2".zfill(40)
    cut = reliq("output", 2, status=1)
    assert (cut.out, "--output-limit" in cut.err) == ("1".zfill(40), True)
    assert reliq("output", 3).stdout == CUT_MARK


def test_a_higher_limit_keeps_more_of_both_streams(reliq):
    worked(reliq, "seq 100000; seq 100000 >&2", output_limit="1MiB")
    whole = "".join(f"{n}\n" for n in range(1, 100001))
    assert reliq("output", 1).out == reliq("output", 1, "--stderr").out == whole


def test_a_terminal_gets_escapes(reliq):
    worked(reliq, r"printf 'é\t\033[2J'")
    ours, theirs = pty.openpty()
    assert reliq.start("output", 1, stdout=theirs).wait() == 0
    assert os.read(ours, 100).decode() == "é\t\\x1b[2J\r\n"
    os.close(ours)
    os.close(theirs)


def start_slow(reliq, how):
    if how in ("run", "retry"):
        return reliq.start(how, "--record", "--", "sh", "-c", SLOW)
    (reliq.folder / "slow.py").write_text(PYTHON)
    reliq.store.enqueue("q", "x", retries=0)
    handler = "python:slow:slow" if how == "python" else SLOW
    return reliq.start("worker", "q", "--handler", handler, "--drain")


@pytest.mark.parametrize("how", ["shell", "python", "run", "retry"])
def test_a_running_attempt_is_seen_and_followed_to_its_end(reliq, how):
    process = start_slow(reliq, how)
    wait_until(lambda: len(pieces(reliq)) == 2)
    assert reliq("output", 1).out == "early\n"
    [running] = history(reliq, 1)
    assert (running.outcome, running.stdout, running.stderr) == ("running", b"early\n", b"warned\n")
    follower = reliq.start("output", 1, "--follow")
    assert follower.stdout.readline() == b"early\n"
    (reliq.folder / "go").touch()
    assert follower.communicate() == (b"late\n", b"warned\n")
    assert (follower.returncode, process.wait(), pieces(reliq)) == (0, 0, [])
    assert reliq("output", 1).out == "early\nlate\n"


def test_a_killed_workers_attempt_keeps_its_output(reliq_on_each):
    reliq = reliq_on_each
    worker = start_slow(reliq, "shell")
    wait_until(lambda: len(pieces(reliq)) == 2)
    worker.kill()
    worker.wait()
    outside(reliq.location, "UPDATE reliq_holders SET expires_at = 0")
    followed = reliq("output", 1, "--follow", status=1)
    assert (followed.out, "message 1 is dead" in followed.err) == ("early\n", True)
    [crashed] = history(reliq, 1)
    assert (crashed.fault, crashed.stdout, crashed.stderr) == ("crash", b"early\n", b"warned\n")
    assert pieces(reliq) == []


def test_a_cancelled_attempt_keeps_its_output_even_if_its_worker_never_reports(reliq):
    worker = start_slow(reliq, "shell")
    wait_until(lambda: len(pieces(reliq)) == 2)
    worker.kill()
    reliq("cancel", 1)
    assert (state(reliq, 1), reliq("output", 1).out) == ("cancelled", "early\n")


def test_following_goes_through_retries_and_repeats_nothing_beside_a_note(reliq):
    first = f"echo one >&2; {UNTIL_GO}; echo two >&2; sleep 600 & false"
    script = f"echo try $RELIQ_ATTEMPT; case $RELIQ_ATTEMPT in 1) {first};; 2) false;; esac"
    reliq.store.enqueue("q", script, interval=0)
    reliq.start("worker", "q", "--handler", "sh")
    follower = reliq.start("output", 1, "--follow", "--tag", "--attempt", 1, "--quiet")
    assert follower.stderr.readline() == b"1\tone\n"
    (reliq.folder / "go").touch()
    assert follower.stdout.read() == b"1\ttry 1\n1\ttry 2\n1\ttry 3\n"
    assert (follower.stderr.read(), follower.wait()) == (b"1\ttwo\n", 0)
    assert faults(reliq, 1) == ["exit:1", "exit:1", None]


def test_quick_attempts_cost_no_commit(reliq, inside, monkeypatch):
    saved = []
    monkeypatch.setattr(live_output, "_FIRST_SECONDS", 60)
    monkeypatch.setattr("reliq_store.queue.output.append", lambda *given: saved.append(given))
    reliq.store.enqueue("q", "echo said; sleep 0.3")
    inside("worker", "q", "--handler", "sh", "--drain")
    assert (saved, history(reliq, 1)[0].stdout) == ([], b"said\n")


def test_a_flood_takes_flat_memory_and_flat_space(reliq):
    reliq.store.enqueue("q", "head -c 1000000000 /dev/zero; printf end")
    assert measured(reliq, "reliq worker q --handler sh --drain").peak < 100
    assert reliq("output", 1, status=1).stdout == bytes(65533) + b"end"

    reliq.store.enqueue("q", "until [ -e go ]; do seq 20000; done")
    worker = reliq.start("worker", "q", "--handler", "sh", "--drain")
    first = wait_until(lambda: pieces(reliq))
    later = wait_until(lambda: (now := pieces(reliq)) != first and now)
    assert sum(len(data) for *_, data in later) <= 2 << 16
    (reliq.folder / "go").touch()
    assert worker.wait() == 0
