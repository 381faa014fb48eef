import base64
import json
import os
import select
import subprocess

import pytest

from reliq_cli.output import progress
from support.command import wait_until
from support.memory import measured

EVERY_BYTE = bytes(range(256))


def bodies(reliq, queue="q"):
    return [message.body for message in reliq.store.receive(queue, limit=10_000)]


def test_every_byte_comes_back_exactly(reliq_on_each):
    reliq = reliq_on_each
    (reliq.folder / "body").write_bytes(EVERY_BYTE)
    assert reliq("enqueue", "q", input=EVERY_BYTE).out == "1\n"
    reliq("enqueue", "q", "--file", "body")
    reliq("enqueue", "q", EVERY_BYTE[1:])
    assert reliq("receive", "q", "--raw", "--ack").stdout == EVERY_BYTE
    document = json.loads(reliq("receive", "q").stdout)
    assert document["body"] is None
    assert base64.b64decode(document["body_base64"]) == EVERY_BYTE
    assert reliq("inspect", 3, "--raw").stdout == EVERY_BYTE[1:]


def test_awkward_arguments_are_bodies_and_options_are_stored(reliq, inside):
    awkward = ["-n", "", "a b\n$(touch x) 'q'"]
    for body in awkward:
        reliq("enqueue", "q", "--", body)
    reliq("enqueue", "q", "--allow-empty")
    assert bodies(reliq) == [*map(str.encode, awkward), b""]
    options = "--priority -3 --header a=b=c --key k --group g --ack-id x --at 2099-01-01T01+01:00"
    message = reliq.store.get(int(inside("enqueue", "q", "x", *options.split()).out))
    assert (message.priority, message.headers, message.state) == (-3, {"a": "b=c"}, "scheduled")
    assert (message.key, message.group, message.ack_id) == ("k", "g", "x")
    assert message.due_at.isoformat() == "2099-01-01T00:00:00+00:00"
    assert inside("enqueue", "other", "y", "--ack-id", "x", status=4).out == ""


def test_empty_or_closed_stdin_is_refused_and_makes_no_store(reliq):
    assert "--allow-empty" in reliq("enqueue", "q", status=2).err
    reliq.shell("reliq enqueue q <&-", status=2)
    assert list(reliq.folder.iterdir()) == []


def test_an_id_that_cannot_be_printed_is_reported_as_stored(reliq):
    assert "stored 1 message" in reliq.shell("reliq enqueue q x >&-", status=1).err
    assert bodies(reliq) == [b"x"]


def test_the_verbs_leave_a_loops_stdin_alone(reliq):
    script = """while read -r word; do
        reliq enqueue q "$word" && reliq ack "$(reliq receive q --body-to got)" && cat got
    done"""
    assert reliq.shell(script, input="a\nb\n").out == "1\na2\nb"
    assert reliq.store.count(state="done") == 2


def test_each_is_all_or_nothing_and_counts_duplicates(reliq):
    table = "\ufeffzip;name\r\n007;Ada\r\n\r\n008;Bo\r\n007;Ada"
    done = reliq("enqueue", "q", "--each", "csv", "--key-field", "zip", "--group", "g", input=table)
    assert done.out.split() == ["1", "2", "1"]
    assert "1 duplicate" in done.err
    second = reliq.store.get(2)
    assert (second.json(), second.key, second.group) == ({"zip": "008", "name": "Bo"}, "008", "g")
    refused = reliq("enqueue", "q", "--each", "jsonl", input="1\n" * 2500 + "{\n", status=2)
    assert (refused.out, "line 2501" in refused.err) == ("", True)
    assert reliq("enqueue", "q", "--each", "line").out == ""
    assert reliq.store.count() == 2


def test_a_stream_commits_each_item_without_waiting_for_more(reliq):
    store = reliq.store
    stream = reliq.start("enqueue", "q", "--each", "jsonl", "--stream", stdin=subprocess.PIPE)
    for expected, data in enumerate((b'"a"\n"b', b'"\n'), 1):
        stream.stdin.write(data)
        stream.stdin.flush()
        assert int(stream.stdout.readline()) == expected == store.count()
    out, err = stream.communicate(b'"c"\n{\n"d"\n')
    assert (stream.returncode, out, b"line 4" in err) == (2, b"3\n", True)
    assert bodies(reliq) == [b'"a"', b'"b"', b'"c"']


def test_a_stream_batches_what_is_there_and_stores_all_before_a_conflict(reliq):
    (reliq.folder / "items").write_text("x\n" * 2500)
    reliq("enqueue", "q", "--each", "line", "--stream", "--file", "items")
    moments = {reliq.store.get(i).created_at for i in range(1, 2501, 50)}
    assert (reliq.store.count(), len(moments)) == (2500, 3)
    items = "".join(f'{{"n":"{n}"}}\n' for n in "abac")
    arguments = ("enqueue", "q", "--each", "jsonl", "--stream", "--ack-id-field", "n")
    assert reliq(*arguments, input=items, status=4).out.split() == ["2501", "2502"]


def test_a_reader_that_leaves_does_not_stop_a_stream(reliq):
    done = reliq.shell("seq 30000 | reliq enqueue q --each line --stream | head -n 1")
    assert (done.out, done.err) == ("1\n", "")
    assert reliq.store.count() == 30_000


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("reliq enqueue q < /dev/zero", "16 MiB"),
        ("reliq enqueue q --file /dev/zero", "16 MiB"),
        ("yes | tr -d '\\n' | reliq enqueue q --each line", "16 MiB"),
        ("yes | reliq enqueue q --each line", "1,000,000"),
        (f"echo '{'[' * 5000}{']' * 5000}' | reliq enqueue q --each jsonl", "nested"),
    ],
    ids=["stdin", "file", "line", "count", "depth"],
)
def test_input_past_a_limit_is_refused_in_bounded_memory(reliq, script, cause):
    done = measured(reliq, script, status=2)
    assert cause in done.err
    assert (done.out, list(reliq.folder.iterdir())) == ("", [])
    assert done.peak < 130


def test_the_largest_body_is_stored_and_one_byte_more_is_not(reliq):
    reliq("enqueue", "q", input=bytes((16 << 20) + 1), status=2)
    reliq("enqueue", "q", input=bytes(16 << 20))
    assert list(map(len, bodies(reliq))) == [16 << 20]


def test_a_transaction_takes_at_most_100000_operations(reliq):
    tx = reliq.store.transaction()
    done = reliq("enqueue", "q", "--each", "line", "--tx", tx.id, input="x\n" * 100_001, status=2)
    assert "100,000" in done.err
    assert reliq.store.count() == 0


def test_a_long_input_says_when_it_is_being_stored(reliq, inside, monkeypatch, tmp_path):
    (tmp_path / "items").write_text("a\nb\n")
    monkeypatch.setattr(progress, "_SHOW_AFTER_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    done = inside("enqueue", "a", "--each", "line", "--file", "items")
    assert done.err.index("reading") < done.err.index("storing")
    assert done.out.split() == ["1", "2"]


@pytest.mark.parametrize("form", [(), ("--each", "line")])
def test_a_pause_in_a_non_blocking_stdin_is_not_its_end(reliq, form):
    theirs, ours = os.pipe()
    os.set_blocking(theirs, False)
    os.write(ours, b"first half, ")
    sender = reliq.start("enqueue", "q", *form, stdin=theirs)
    wait_until(lambda: not select.select([theirs], [], [], 0)[0])
    os.write(ours, b"second half")
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert sender.wait() == 0
    assert [m.body for m in reliq.store.receive("q", limit=2)] == [b"first half, second half"]


@pytest.mark.parametrize("call", ["run --later -- true", "once t --later -- true"])
def test_a_stored_command_whose_id_cant_be_printed_says_that_it_is_stored(reliq, call):
    assert "stored 1 message" in reliq.shell(f"reliq {call} >&-", status=1).err
    assert reliq.store.count() == 1
