"""Tables into `map`, and its results out."""

import csv
import json

import pytest

from support.command import wait_until

FAILS_B = ("sh", "-c", 'echo "=$1"; case $1 in *b*) echo no good >&2; exit 3; esac', "_")


def table(reliq, name):
    with open(reliq.folder / name, newline="") as file:
        return list(csv.DictReader(file))


def test_a_field_is_one_argument_and_the_row_is_on_stdin(reliq):
    rows = '\ufeffname;note\r\nann;"$(touch x); ""y"""\r\n'
    done = reliq("map", "--each", "csv", "sh", "-c", 'echo "$1"; cat', "_", "{note}", input=rows)
    note, row = done.out.splitlines()
    assert (note, json.loads(row)) == ('$(touch x); "y"', {"name": "ann", "note": note})


@pytest.mark.parametrize(
    ("form", "text", "cause"),
    [
        ("csv", "mail\na\n", "no column 'email', only ['mail']"),
        ("csv", "mail\n", "line 1: the row has no column 'email'"),
        ("csv", "Report\nemail,n\na,1\n", "a title above the header"),
        ("jsonl", '{"email":"a"}\n{"mail":"b"}\n', "line 2: the row has no column 'email'"),
        ("csv", "email,n\na,1\nb,2\nc\n", "line 4"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(inside, tmp_path, form, text, cause):
    (tmp_path / "rows").write_text(text)
    call = ("map", "--each", form, "-a", tmp_path / "rows", "--dry-run", "echo", "{email}")
    done = inside(*call, status=2)
    assert (done.out, cause in done.err) == ("", True)


def test_results_are_in_order_and_stay_text_in_a_spreadsheet(reliq):
    rows = "id,status\n-1.5,@a\n-x,b\n+3,c\n"
    call = ("map", "--each", "csv", "--name", "n", "--results", "out.csv", *FAILS_B, "{status}")
    for _ in "first", "with two skipped":
        reliq(*call, input=rows, status=1)
        found = table(reliq, "out.csv")
        assert all(float(row.pop("seconds")) >= 0 for row in found)
        assert [row.pop("attempts") for row in found][::2] == ["1", "1"]
        assert list(found[0]) == ["id", "status", "reliq_status", "stdout", "error"]
        assert [list(row.values()) for row in found] == [
            ["-1.5", "'@a", "done", "'=@a", ""],
            ["'-x", "b", "failed", "'=b", "exit:3: no good"],
            ["+3", "c", "done", "'=c", ""],
        ]


def test_each_item_of_a_batch_has_a_result_and_so_has_one_that_never_ran(reliq):
    options = ("-n", 2, "-j", 1, "--fail-fast", "--results", "out.jsonl")
    reliq("map", *options, *FAILS_B, ":::", *"acbde", status=1)
    found = map(json.loads, (reliq.folder / "out.jsonl").read_text().splitlines())
    assert [(row["item"], row["status"], row["stdout"]) for row in found] == [
        ("a", "done", "=a\n"),
        ("c", "done", ""),
        ("b", "failed", "=b\n"),
        ("d", "failed", ""),
        ("e", "cancelled", ""),
    ]


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ([], b"a\nb\xff\r\r\n"),
        (["-0"], b"a\0b\nb\0"),
        (["-d", ","], b"a,b\n,"),
        (["--each", "csv", "--encoding", "cp1252"], b'x;"y,z"\na;1\n"b\n""";=\xe9\n'),
        (["--each", "tsv", "--columns", "x,y"], b'a\t1\n"b" c\t2\n'),
        (["--each", "json"], b'[{"x":"a"},{"x":"b","n":1.10},{"x":"bb"}]'),
    ],
)
def test_the_same_call_takes_its_failed_items(reliq, options, data):
    (reliq.folder / "in").write_bytes(data)
    call = ("map", *options, "-a", "in", "--failed", "in")
    whole = reliq(*call, "--dry-run", "echo", "{}").stdout.splitlines()
    reliq(*call, *FAILS_B, "{}", status=1)
    assert reliq(*call, "--dry-run", "echo", "{}").stdout.splitlines() == whole[1:]


def test_results_keep_a_line_break_in_a_cell_as_it_was(reliq):
    (reliq.folder / "in.csv").write_bytes(b'address\r\n"1 Main St\r\nParis"\r\n')
    reliq("map", "--each", "csv", "-a", "in.csv", "--results", "out.csv", "printf", "x\\r\\n")
    results = (reliq.folder / "out.csv").read_bytes()
    assert b'\n"1 Main St\r\nParis",done' in results
    assert results.endswith(b",x,\r\n")


def test_results_that_cannot_be_written_at_the_end_are_no_usage_error(reliq):
    (reliq.folder / "out").mkdir()
    assert (
        "can't make" in reliq("map", "--results", "out/r.csv", "rmdir", ":::", "out", status=1).err
    )


def test_results_appear_whole_or_not_at_all(reliq):
    assert "can't make" in reliq("map", "--results", "no/r.csv", "touch", ":::", "x", status=2).err
    (reliq.folder / "r.csv").write_text("earlier")
    call = reliq.start("map", "--results", "r.csv", "sh", "-c", "touch on; sleep 600", ":::", 1)
    wait_until((reliq.folder / "on").exists)
    call.terminate()
    said = b"'r.csv' is not written, as the map was stopped; the file that is there is an earlier"
    assert said in call.stderr.read()
    assert (reliq.folder / "r.csv").read_text() == "earlier"
    assert not [*reliq.folder.glob(".reliq-draft*"), *reliq.folder.glob("x")]


def test_a_row_is_known_by_its_key_and_runs_again_if_the_rest_changes(reliq_on_each):
    reliq = reliq_on_each
    call = ("map", "--each", "csv", "--key-field", "id", "--name", "n", "-k", "--tag")
    note = ("sh", "-c", 'echo "$1" | tee -a ran', "_", "{plan}")
    reliq(*call, *note, input="id,plan\n1,a\n2,b\n3,c\n")
    done = reliq(*call, "--redo", 3, *note, input="plan,id\nB,2\na,1\nc,3\n")
    assert (done.out, "'2' runs again" in done.err) == ("2\tB\n1\ta\n3\tc\n", True)
    assert sorted((reliq.folder / "ran").read_text().split()) == [*"Babcc"]
    reliq(*call[:3], "--name", "n", *note, input="id,plan\n1,a\n", status=4)


def test_a_field_that_cannot_be_an_argument_fails_alone(reliq):
    rows = '{"a":"x\\u0000"}\n{"a":"\\ud800"}\n{"a":"é"}\n'
    options = ("--each", "jsonl", "-t", "--name", "n", "--results", "out.csv")
    done = reliq("map", *options, "echo", "{a}", input=rows, status=1, env={"LC_ALL": "C"})
    assert (done.out, "null byte" in done.err, "surrogate" in done.err) == ("é\n", True, True)
    assert [row["status"] for row in table(reliq, "out.csv")] == ["failed", "failed", "done"]


def test_another_column_repeats_no_row(reliq_on_each):
    reliq, note = reliq_on_each, ("sh", "-c", "echo $1 >> ran", "_", "{id}")
    call = ("map", "--each", "csv", "--name", "n")
    reliq(*call, *note, input="id,v\na,1\n")
    reliq(*call, *note, input="")
    assert "column 'note' is new" in reliq(*call, *note, input="id,v,note\na,1,\n", status=4).err
    reliq(*call, *note, input="v,id\n1,a\n")
    assert (reliq.folder / "ran").read_text() == "a\n"
    reliq(*call, "--fresh", *note, input="id,v,note\na,1,\n")
    assert (reliq.folder / "ran").read_text() == "a\na\n"


def test_a_table_without_rows_keeps_its_header(reliq):
    reliq("map", "--each", "csv", "--results", "r.csv", "--failed", "f", "true", input="id,v\n")
    assert (reliq.folder / "r.csv").read_text().startswith("id,v,status,")
    assert (reliq.folder / "f").read_text() == '"id","v"\n'


def test_a_column_that_the_shell_has_split_is_refused(inside, tmp_path):
    (tmp_path / "rows").write_text("Unit Price\n2\n")
    call = ("map", "--each", "csv", "-a", tmp_path / "rows", "--dry-run", "echo")
    assert "put it in quotes" in inside(*call, "{Unit", "Price}", status=2).err


def test_it_says_first_if_no_row_is_one_that_it_knows(reliq_on_each):
    call = ("map", "--each", "csv", "--name", "z", "--key-field", "id", "echo", "{id}")
    assert "none of" not in reliq_on_each(*call, input="id\n001\n002\n").err
    assert "none of" not in reliq_on_each(*call, input="id\n000\n002\n").err
    said = reliq_on_each(*call, input="id\n1\n2\n").err
    assert "none of the input's items is among the 3 done before" in said


def test_a_signal_says_how_many_rows_it_stopped_in_mid_run(reliq):
    work = ("sh", "-c", "touch $0; exec sleep 600", "{}")
    call = reliq.start("map", "-j", 2, "--name", "z", *work, ":::", "a", "b", "c", "d", "e")
    wait_until(lambda: all((reliq.folder / name).exists() for name in "ab"))
    call.terminate()
    assert b"2 items stopped in mid-run" in call.stderr.read()


def test_it_says_once_if_a_done_row_may_have_been_edited(reliq_on_each):
    def said(*rows):
        call = ("map", "--each", "csv", "--name", "z", "echo", "{id}")
        return reliq_on_each(*call, input="\n".join(["id,zip", *rows])).err

    said("a,0123", "b,4567")
    assert "1 done row is no longer in the input" in said("a,123", "b,4567")
    assert "no longer" not in said("a,123", "b,4567", "c,8")


def test_a_row_whose_file_is_gone_is_still_done(reliq):
    (reliq.folder / "a").touch()
    call = ("map", "--each", "csv", "--key-field", "id", "--input", "{path}", "--name", "up")
    for _ in range(2):
        done = reliq(*call, "rm", "{path}", input="id,path\n1,a\n")
    assert "skipped 1 item" in done.err


def test_the_failed_file_of_a_named_map_leads_to_the_repeat_that_failed(reliq):
    reliq.script("item", 'echo $1 >> ran; [ "$(wc -l < ran)" != 2 ]')
    call = ("map", "--name", "m", "-j", 1, "--failed", "left")
    reliq(*call, "./item", input="ann\nann\nbo\n", status=1)
    reliq(*call, "-a", "left", "./item")
    assert (reliq.folder / "ran").read_text().split() == ["ann", "ann", "bo", "ann"]


def test_the_failed_file_has_the_earlier_rows_of_a_repeated_key(reliq):
    call = ("map", "--each", "csv", "--key-field", "id", "--name", "m", "--failed", "left")
    for _ in range(2):
        reliq(*call, "test", "{v}", "=", "a", input="id,v\n1,a\n2,a\n1,b\n", status=1)
        assert (reliq.folder / "left").read_text().split() == ['"id","v"', '"1","a"', '"1","b"']


def test_it_says_if_the_results_lack_items_that_were_done_before(reliq):
    call = ("map", "--name", "m", "--results", "out.csv", "test", "a", "=")
    reliq(*call, input="a\nb\n", status=1)
    assert "'out.csv' has only this input's" in reliq(*call, input="b\n", status=1).err
