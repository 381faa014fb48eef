"""What --junit writes, as junitparser reads it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from junitparser.xunit2 import JUnitXml

from reliq_cli.ci.cases import Case, Failure
from reliq_cli.ci.junit import JUnit

pytestmark = pytest.mark.usefixtures("flaky")
RETRY = "reliq retry --interval 0 --junit r.xml"


def read(folder):
    """Each case's name, its result, and its earlier failures. The counts must be those found."""
    report = JUnitXml.fromfile(str(folder / "r.xml"))
    (suite,) = report

    def counts():
        return [(each.tests, each.failures, each.errors, each.skipped) for each in (report, suite)]

    written = counts()
    report.update_statistics()
    assert written == counts()
    return [
        (
            case.name,
            *(f"{type(each).__name__}: {each.message}" for each in case.result),
            *(f"flaky: {each.message}" for each in case.flaky_failures()),
            *(f"rerun: {each.message}" for each in case.rerun_failures()),
        )
        for case in suite
    ]


def test_a_command_is_one_case_with_its_earlier_failures(reliq):
    reliq.shell(f"{RETRY} ./flaky a")
    assert read(reliq.folder) == [("./flaky", "flaky: exit:7: reset by a")]
    reliq.shell(f"{RETRY} --retries 1 --label tests sh -c './flaky b; exit 3'", status=3)
    assert read(reliq.folder) == [("tests", "Failure: exit:3", "rerun: exit:3: reset by b")]


def test_each_step_is_a_case(reliq_on_each):
    reliq = reliq_on_each
    steps = ["a -- true", "b -- ./flaky b", "c -- test -e ok"]
    reliq.script("job", " && ".join(f"reliq step {step}" for step in steps))
    reliq.shell(f"{RETRY} --name job --retries 1 ./job", status=1)
    assert read(reliq.folder) == [
        ("a",),
        ("b", "flaky: exit:7: reset by b"),
        ("c", "Failure: exit:1"),
    ]
    reliq.shell(f": > ok; {RETRY} --name job ./job")
    done = "Skipped: already done"
    assert read(reliq.folder) == [("a", done), ("b", done), ("c",)]
    reliq.shell(f"{RETRY} --name job ./job")
    assert read(reliq.folder) == [("job", done)]


def test_a_call_that_fails_never_leaves_a_clean_report(reliq):
    reliq.shell(f"{RETRY} --retries 0 sh -c 'reliq step a -- true; exit 5'", status=5)
    assert read(reliq.folder) == [("a",), ("sh", "Failure: exit:5")]
    reliq.shell(f"{RETRY} --name n true && {RETRY} --name n true other", status=4)
    [(_, failure)] = read(reliq.folder)
    assert failure.startswith("Failure: error: 'n' has already succeeded")
    reliq.shell(f"{RETRY} sh -c 'kill $(ps -o ppid= $PPID); exec sleep 60'", status=143)
    assert read(reliq.folder)[0][1].startswith("Failure: ")


def test_each_item_is_a_case_in_the_order_of_the_input(reliq_on_each):
    reliq = reliq_on_each
    reliq.script("item", "case $1 in a) ./flaky a;; b) test -e ok;; esac")
    call = "reliq map --name m --retries 1 --interval 0 --junit r.xml ./item ::: a b c"
    reliq.shell(call, status=1)
    failed = ("b", "Failure: exit:1", "rerun: exit:1")
    assert read(reliq.folder) == [("a", "flaky: exit:7: reset by a"), failed, ("c",)]
    reliq.shell(f": > ok; {call}")
    done = "Skipped: already done"
    assert read(reliq.folder) == [("a", done), ("b",), ("c", done)]


def test_the_items_of_a_batch_share_its_result_and_cancelled_ones_are_skipped(reliq):
    reliq.shell("reliq map -j 1 -n 2 --fail-fast --junit r.xml false ::: a b c", status=1)
    failed = "Failure: exit:1"
    assert read(reliq.folder) == [("a", failed), ("b", failed), ("c", "Skipped: cancelled")]


def test_it_holds_no_secret_and_no_result(reliq):
    reliq.script("item", r'echo "res"ult; printf "\001\377 <&]]> $1\n" >&2; exit 1')
    env = {"API_TOKEN": "hunter2hunter2"}
    reliq.shell('reliq map --junit r.xml ./item ::: "$API_TOKEN"', env=env, status=1)
    assert read(reliq.folder) == [("***", "Failure: exit:1: \\x01\ufffd <&]]> ***")]
    assert not any(word in (reliq.folder / "r.xml").read_text() for word in ("hunter2", "result"))


@given(st.text(st.characters(exclude_categories=())) | st.text("\0\x1b\r\n\"'<&/> \ud800\uffff"))
def test_any_text_gives_valid_xml(tmp_path, text):
    junit = JUnit(str(tmp_path / "r.xml"), "", text)
    junit.add(Case("item", "", text).after(1, Failure("x", text, text)).after(1, Failure(text)))
    junit.write(1)
    junit.close()
    [(name, _, _)] = read(tmp_path)
    assert name == text or not text.isprintable()


@pytest.mark.parametrize(
    "words",
    [
        "retry --junit /dev/null/r.xml touch ran",
        "retry --junit reliq.db touch ran",
        "map --junit . touch ::: ran",
        "map --junit r.csv --results r.csv touch ::: ran",
    ],
)
def test_a_bad_path_is_refused_before_anything_runs(inside, tmp_path, words):
    assert inside(*words.split(), status=2).err.count("\n") == 1
    assert not (tmp_path / "ran").exists()


def test_a_file_that_cant_be_written_at_the_end_is_no_success(reliq):
    done = reliq.shell("mkdir out; reliq retry --junit out/r.xml rmdir out", status=1)
    assert "can't make 'out/r.xml'" in done.err


@pytest.mark.parametrize("inner", ["step s {} -- ./flaky a", "map --step s {} ./flaky ::: a"])
def test_a_retry_inside_a_step_is_flaky_here_and_in_history(reliq, flaky, inner):
    reliq.script("job", "reliq " + inner.format("--retries 1 --interval 0"))
    reliq("retry", "--label", "unit", "--junit", "j.xml", "./job")
    assert (reliq.folder / "j.xml").read_text().count("<flakyFailure") == 1
    (job,) = reliq.json("history", "--flaky")
    assert job["errors"] == [{"error": "exit:7: in step s", "count": 1}]


def test_a_map_of_no_items_is_no_pass_and_a_secret_item_is_not_named(reliq):
    reliq("map", "--junit", "j.xml", "false", input="")
    assert '<skipped message="no items"' in (reliq.folder / "j.xml").read_text()
    failed = reliq("map", "false", input="hunter2-x\n", env={"API_TOKEN": "hunter2-x"}, status=1)
    assert "failed: '***'" in failed.err


def test_stdout_is_quoted_once_it_is_no_result_and_the_folder_is_made(reliq):
    reliq.script("job", 'echo "FAILED try $RELIQ_ATTEMPT"; exit 1')
    reliq("retry", "--retries", 1, "--interval", 0, "--junit", "out/r.xml", "./job", status=1)
    expected = ("./job", "Failure: exit:1", "rerun: exit:1: FAILED try 1")
    assert read(reliq.folder / "out") == [expected]
