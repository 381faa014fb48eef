"""What the commands print for programs, and what they import to do it."""

import json

from tabulate import tabulate

from reliq_cli.output import documents, tables


def test_enqueue_replay_cancel_and_wait_print_json(inside, tmp_path):
    body = '{"name":"k"}'
    assert inside.json("enqueue", "q", body, "--key", "k") == {"ids": [1], "duplicates": 0}
    (tmp_path / "items").write_text("name\nk\nl\n")
    each = ("--each", "csv", "--file", "items", "--key-field", "name")
    assert inside.json("enqueue", "q", *each) == {"ids": [1, 2], "duplicates": 1}
    assert inside.json("cancel", 1) == {"ids": [1], "skipped": [], "dry_run": False}
    assert json.loads(inside("wait", "--timeout", 0, "--json", status=75).out) == {
        "ok": False,
        "messages": 2,
        "failed": [{"id": 1, "state": "cancelled"}],
        "unfinished": [2],
    }
    assert json.loads(inside("replay", 1, 2, "--json", status=4).out) == {
        "ids": [1],
        "skipped": [{"id": 2, "reason": "it is already ready"}],
        "dry_run": False,
    }


def test_list_and_receive_give_a_message_the_same_keys(inside):
    inside("enqueue", "q", "x", "--header", "a=b")
    received = inside.json("receive", "q")
    del received["receipt"]
    assert list(inside.json("list", "--body")[0].items()) == list(received.items())


def test_a_streamed_list_reads_as_if_written_whole(capsys, monkeypatch):
    for indent in (None, 2):
        monkeypatch.setattr("sys.stdout.isatty", lambda indent=indent: bool(indent))
        for items in ([], [{"a": "]\n"}, {"b": [1]}]):
            documents.write_with_list({"x": [0]}, "items", iter(items))
            whole = json.dumps({"x": [0], "items": items}, indent=indent)
            assert capsys.readouterr().out == whole + "\n"


def test_a_table_in_a_pipe_is_aligned_as_tabulate_would(capsys):
    cells = [["1", " padded ", ""], ["0012345", "é", "last"]]
    names = ("id", "queue", "fault")
    listing = tables.Listing([*map(tables.field, names)], names, "")
    tables.write_list(listing, (dict(zip(names, row, strict=True)) for row in cells), "table")
    expected = tabulate(cells, [*map(str.upper, names)], "plain", disable_numparse=True)
    assert capsys.readouterr().out.splitlines() == [*map(str.rstrip, expected.splitlines())]
