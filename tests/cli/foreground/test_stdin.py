"""What later attempts get of stdin, in this call and under a worker."""

import os
import shutil
import socket
import sys

import pytest

from reliq_cli.foreground import stdin
from reliq_cli.process import ancestry, pipes
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store.model.errors import InvalidInput
from support.attempts import faults, state
from support.command import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs tee(2) and /proc")

# The first attempt runs its argument and fails. The second copies its input to `got`.
SECOND_COPIES = 'if [ "$RELIQ_ATTEMPT" = 1 ]; then eval "$1" > /dev/null; exit 3; fi; cat > got'


def got(reliq):
    return (reliq.folder / "got").read_text()


@pytest.fixture
def own_stdin():
    """Gives this process the descriptor as its stdin, for one test."""
    saved = os.dup(0)
    yield lambda descriptor: os.dup2(descriptor, 0)
    os.dup2(saved, 0)
    os.close(saved)


def test_a_retry_gets_what_was_read_of_a_socket_and_then_the_rest(reliq):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        job = reliq.script("job", SECOND_COPIES)
        call = reliq.start("retry", "--interval", 0, job, "read x", stdin=theirs)
        ours.sendall(b"a\nb\n")
        call.stderr.readline()
        ours.sendall(b"c\n")
    assert (call.wait(), got(reliq)) == (0, "a\nb\nc\n")


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize(
    ("line", "expected", "is_told"),
    [
        ("cat ab | RUN true", "a\nb\n", False),
        ("RUN true < ab", "a\nb\n", False),
        ("cat ab | timeout 600 RUN true", "a\nb\n", False),
        ("cat ab | { read x; timeout 600 RUN true; cat > rest; }", "", True),
        ("RUN true <<END\na\nb\nEND", "a\nb\n", False),
        ("cat ab | { RUN cat; :; }", "a\nb\n", False),
        ("{ read x; RUN cat; } < ab", "b\n", False),
        ("cat ab | { read x; RUN true > /dev/null; cat > rest; }", "", True),
        ("{ read x; RUN true; cat > rest; } < ab", "", True),
    ],
)
def test_a_worker_gets_the_input_that_was_the_commands(reliq, shell, line, expected, is_told):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    (reliq.folder / "ab").write_text("a\nb\n")
    reliq.script("job", SECOND_COPIES)
    script = line.replace("RUN", "reliq run --interval 0 ./job") + "\nreliq worker --drain"
    done = reliq.shell(f"{shell} {reliq.script('lines', script)} < /dev/null")
    assert (got(reliq), "--stdin" in done.err) == (expected, is_told)
    assert not is_told or (reliq.folder / "rest").read_text() == "b\n"
    assert reliq.store.get(1).body == b""


@pytest.mark.parametrize("verb", ["run --later", "once t --later --"])
def test_a_command_for_later_gets_its_own_input(reliq, verb):
    reliq.shell(f"echo data | reliq {verb} sh -c 'cat > got'; reliq worker --drain")
    assert got(reliq) == "data\n"


def test_too_much_of_its_own_is_refused(reliq):
    assert "reliq retry" in reliq.shell("yes | reliq run touch ran", status=2).err
    assert os.listdir(reliq.folder) == []


def test_a_command_that_read_part_of_an_inherited_input_is_not_kept(reliq):
    done = reliq.shell("seq 2 | { reliq run sh -c 'read x; exit 3'; echo $?; cat; }")
    assert (done.out, "not kept" in done.err, reliq.store.count()) == ("3\n2\n", True, 0)


def test_and_if_reliq_is_killed_then_it_dies(reliq_on_each):
    reliq = reliq_on_each
    readable, writable = os.pipe()
    call = reliq.start("run", "--lease", "1s", "sh", "-c", "read x; sleep 600", stdin=readable)
    os.write(writable, b"a\nb\n")
    wait_until(lambda: "unkept" in reliq("query", "SELECT command FROM reliq_messages").out)
    call.kill()
    reliq("worker", "--until-empty", status=1)
    assert (state(reliq, 1), faults(reliq, 1)) == ("dead", ["crash"])
    os.close(readable)
    os.close(writable)


def test_a_replay_of_a_retry_gets_its_input_or_does_not_start(reliq):
    retry = f"reliq retry --record --retries 0 {reliq.script('job', SECOND_COPIES)}"
    reliq.shell(f"seq 2 > two; {retry} true < two; yes | {retry} 'read x'", status=3)
    reliq("replay", 2, "--run", status=1)
    assert (faults(reliq, 2)[-1], (reliq.folder / "got").exists()) == ("config", False)
    reliq("replay", 1, "--run")
    assert got(reliq) == "1\n2\n"


def test_input_that_finds_no_room_is_not_given_again_in_part(reliq):
    line = "seq 999999 | (ulimit -f 4000; reliq retry --interval 0 sh -c 'wc -l; exit 3')"
    done = reliq.shell(line, status=3)
    assert (done.out.split(), "input can't be given again: TMPDIR" in done.err) == (
        ["999999"],
        True,
    )


def test_a_closed_stdin_is_not_taken_for_an_empty_one(reliq):
    assert "can't read stdin" in reliq.shell("reliq retry --stdin touch ran <&-", status=2).err


def test_data_of_unknown_kind_is_refused(own_stdin, monkeypatch):
    monkeypatch.setattr(ancestry, "owner_of_stdin", lambda **_: "unknown")
    with open(__file__, "rb") as file:
        own_stdin(file.fileno())
    with pytest.raises(InvalidInput, match=r"--stdin .* </dev/null"):
        stdin.of_stored_command()


def test_without_tee_only_an_untouched_pipe_is_given_again(own_stdin, monkeypatch):
    monkeypatch.setattr(pipes, "CAN_TEE", False)
    readable, writable = os.pipe()
    own_stdin(readable)
    os.write(writable, b"ab")
    os.close(readable)
    os.close(writable)
    pipe = stdin.of_call()
    for count in (0, 1):
        pipe.give(Spawn([], {}), may_repeat=True)
        os.read(0, count)
        pipe.note(Exit(1))
        assert bool(pipe.why_not_again) == bool(count)


def test_a_file_that_claims_no_size_is_kept_whole(reliq):
    reliq.shell("reliq run --later sh -c 'cat > got' < /proc/version; reliq worker --drain")
    with open("/proc/version") as file:
        assert got(reliq) == file.read()


@pytest.mark.skipif(not shutil.which("dash"), reason="there is no dash")
def test_a_here_document_that_dash_is_still_writing_is_not_dropped(reliq):
    script = reliq.script("lines", "reliq run --later cat <<END\n$(seq 30000)\nEND")
    assert "--stdin" in reliq.shell(f"dash {script} < /dev/null", status=2).err


FAILS_ONCE = """sh -c 'cat "$0" > got; test -e warm || { touch warm; exit 3; }'"""


@pytest.mark.parametrize("verb", ["retry", "retry --retries 0 reliq step s --retries 1"])
def test_each_attempt_gets_all_of_a_process_substitution(reliq, verb):
    script = reliq.script("lines", f"reliq {verb} --interval 0 -- {FAILS_ONCE} <(seq 2)")
    reliq.shell(f"bash {script}")
    assert got(reliq) == "1\n2\n"


@pytest.mark.parametrize(
    ("call", "count", "status", "cause"),
    [
        ("retry --interval 0", 30000, 3, "can't be read again"),
        ("run", 2, 3, "not kept for retry"),
        ("run --later", 2, 2, "no worker could open it"),
        ("once t --later", 2, 2, "no worker could open it"),
    ],
)
def test_or_there_is_no_other_attempt(reliq, call, count, status, cause):
    script = reliq.script("lines", f"reliq {call} -- {FAILS_ONCE} <(seq {count})")
    assert cause in reliq.shell(f"bash {script}", status=status).err
    assert reliq.store.count() == 0


def test_each_attempt_gets_a_file_on_another_descriptor_from_its_start(reliq):
    job = """sh -c 'cat <&3 > got; test "$RELIQ_ATTEMPT" = 2'"""
    script = reliq.script("lines", f"seq 2 > two; reliq retry --interval 0 {job} 3< two; exit")
    reliq.shell(f"bash {script}")
    assert got(reliq) == "1\n2\n"
