"""A kill can't show a missing sync, as the kernel keeps what was written. A trace can."""

import re
import sys

import pytest

from support.tools import need

_CALL = re.compile(r"^(\w+)\((\d+)<([^>]*)>.*\) += (-?\d+)", re.MULTILINE)


@pytest.fixture(autouse=True)
def _strace():
    need("strace")


@pytest.mark.parametrize(
    "command", ["enqueue q body", "enqueue q --each line", "run --later -- true", "begin"]
)
@pytest.mark.parametrize("is_new", [True, False], ids=["new store", "open elsewhere"])
def test_all_that_was_written_is_synced_before_an_id_is_printed(reliq, command, is_new):
    if not is_new:
        reliq.store.enqueue("q", b"keeps the log in use, so that closing syncs nothing")
    calls = "write,writev,pwrite64,pwritev,fsync,fdatasync"
    stdin = "one\ntwo\n" if "--each" in command else ""
    done = reliq.shell(f"strace -y -o trace -e trace={calls} reliq {command}", input=stdin)
    assert re.fullmatch(r"((tx-)?\d+\n)+", done.out)

    unsynced, synced = set(), set()
    for call, descriptor, path, result in _CALL.findall((reliq.folder / "trace").read_text()):
        if descriptor == "1":
            break
        if call.endswith("sync") and result == "0":
            unsynced.discard(path)
            synced.add(path)
        elif path.endswith((".db", ".db-wal")):
            unsynced.add(path)
    else:
        pytest.fail("the trace shows no write to stdout")
    folder = reliq.folder.resolve()
    assert not unsynced
    assert str(folder / "reliq.db-wal") in synced
    assert str(folder) in synced or not is_new  # Or the new files' names could be lost.


def synced_by(reliq, command):
    reliq.shell(f"strace -f -y -o trace -e trace=fsync,fdatasync reliq {command}")
    return set(re.findall(r"sync\(\d+<([^>]*)>", (reliq.folder / "trace").read_text()))


def test_folders_that_a_killed_call_made_are_synced_by_the_next(reliq):
    top = reliq.folder.resolve()
    for folder in (top / "state", top / "state/reliq"):
        folder.mkdir(0o700)
    assert synced_by(reliq, "--db state/reliq/x.db enqueue q body") >= {str(top), f"{top}/state"}


def test_a_power_cut_cannot_leave_saved_variables_unignored_or_their_key_blank(reliq):
    synced = synced_by(reliq, "run --later -- true")
    (folder,) = reliq.folder.resolve().glob("*-variables-*")
    assert synced >= {str(folder), f"{folder}/.gitignore", f"{folder}/.key"}


@pytest.mark.parametrize(
    ("option", "is_start_synced"), [("", False), ("--at-most-once", True), ("--undo :", True)]
)
def test_a_steps_end_is_synced_and_its_start_if_that_matters(reliq, option, is_start_synced):
    reliq.store.enqueue("q", b"")  # Creating the store would be synced.
    (message,) = reliq.store.receive("q")
    strace = "strace -f -y -o trace -e trace=pwrite64,pwritev,fsync,fdatasync,execve"
    reliq.shell(f"RELIQ_RECEIPT={message.receipt} {strace} reliq step a {option} -- /bin/sh -c :")
    parts = (reliq.folder / "trace").read_text().split('execve("/bin/sh"')
    before, after = (re.findall(r"(\w+)\(\d+<[^>]*\.db-wal>", part) for part in parts)
    assert before[-1].endswith("sync") == is_start_synced
    assert after[-1].endswith("sync")


STEPS_AND_ENQUEUES = """
import contextlib, os, reliq_store
from reliq_store.features.steps.script import Script

with reliq_store.Store.open() as store:
    (message,) = store.receive("q")
    stale = Script(store._database, message.receipt, is_shared=False)
    store.nack(message.receipt, dead=True)
    store.replay(message.id)
    script = Script(store._database, store.receive("q")[0].receipt, is_shared=False)

    def enqueue():
        store.enqueue("out", b"")
        os.write(1, b"stored")

    for _ in range(3):
        script.step("send", enqueue)
        os.write(1, b"stored")
        with contextlib.suppress(reliq_store.Conflict):
            stale.step("send", enqueue)
        enqueue()
"""


def test_a_write_is_synced_after_an_unsynced_one_that_committed_or_failed(reliq):
    reliq.store.enqueue("q", b"", undo_on_death=True)
    (reliq.folder / "steps.py").write_text(STEPS_AND_ENQUEUES)
    strace = "strace -y -o trace -e trace=write,pwrite64,pwritev,fsync,fdatasync"
    reliq.shell(f"{strace} {sys.executable} steps.py")
    *parts, _ = (reliq.folder / "trace").read_text().split('"stored"')
    last_calls = [re.findall(r"(\w+)\(\d+<[^>]*\.db-wal>", part)[-1] for part in parts]
    assert [call.endswith("sync") for call in last_calls] == [True] * 9
