"""Groups, annotations and the summary."""

import os
import re

import pytest

from reliq_cli.ci.cases import Case, Failure
from reliq_cli.ci.github import GitHub
from reliq_cli.ci.summary import Summary
from reliq_store.model.stderr import last_error_line

pytestmark = pytest.mark.usefixtures("flaky")
RETRY = "reliq retry --interval 0"
MARKUP = "::error::a ##[error]b ##[endgroup] | <b>`c` %0A::warning::d"


def test_steps_are_groups_that_enter_no_result(github):
    github.reliq.script(
        "job",
        """reliq step outer -- reliq step inner -- printf unfinished
        reliq step result -- echo v1 > result
        both=$(reliq step joined -- echo v2 2>&1); echo "$both" >> result""",
    )
    done = github.run(f"{RETRY} ./job")
    assert done.out == "::group::outer\nunfinished\n::endgroup::\n"
    assert done.commands[2:] == [("group", "result"), ("endgroup", "")]
    assert (github.reliq.folder / "result").read_text() == "v1\nv2\n"
    assert (done.summary, done.litter) == ("", [])


def test_a_pass_on_a_retry_is_one_warning_and_no_part_of_a_result(github):
    done = github.run(f'result=$({RETRY} sh -c "./flaky a && echo ok"); echo "[$result]"')
    assert done.out == "[ok]\n"
    assert done.commands == [("warning", "sh passed on attempt 2, after exit:7: reset by a")]
    assert "### reliq: sh passed on attempt 2, after exit:7\n" in done.summary


def test_only_the_outermost_call_reports_its_steps_retries_and_items(github):
    github.reliq.script(
        "job",
        f"""set -e
        reliq step build -- true
        {RETRY} ./flaky inner
        reliq map ./flaky ::: item
        reliq step publish -- sh -c 'echo denied >&2; exit 3'""",
    )
    done = github.run(f"{RETRY} --retries 2 --label release ./job", status=3)
    assert done.notes == [
        ("warning", "release: command './flaky' passed on attempt 4, after exit:7: reset by inner"),
        ("warning", "release: item 'item' passed on attempt 3, after exit:7: reset by item"),
        ("error", "release: step 'publish' gave up after 2 attempts with exit:3: denied"),
    ]
    assert done.summary.count("### ") == 1
    assert [row[:3] for row in done.rows] == [
        ["step build", "passed", "1"],
        ["command ./flaky", "flaky", "4"],
        ["item item", "flaky", "3"],
        ["step publish", "**failed**", "2"],
    ]


def test_a_step_whose_failure_the_script_expects_is_no_error(github):
    done = github.run(f"{RETRY} sh -c 'reliq step probe -- false || true'")
    assert done.notes == []
    assert done.rows[0][:2] == ["step probe", "**failed**"]


def test_a_log_of_one_pipe_keeps_its_order_and_an_empty_map_says_nothing(github):
    both = "for n in $(seq 50); do echo $n; echo $n >&2; done"
    done = github.run(f"{RETRY} sh -c '{both}' 2>&1; reliq map true < /dev/null")
    assert done.out.split() == [str(n) for n in range(1, 51) for _ in "oe"]
    assert done.summary == ""


def test_run_reports_a_failure_that_it_keeps(github):
    done = github.run("reliq run ./flaky a")
    assert done.notes == [("error", "./flaky failed with exit:7: reset by a")]


def test_a_map_names_its_failed_items_within_githubs_ten_annotations(github):
    done = github.run("seq 15 | reliq map test 3 -ge", status=1)
    assert [level for level, _ in done.notes] == ["error"] * 10
    assert done.notes[-1][1] == "test: 3 more failed"
    assert "12 failed, 3 passed." in done.summary
    assert sorted(row[0] for row in done.rows) == sorted(f"item {n}" for n in range(4, 16))


def test_quoted_text_forges_nothing_and_holds_no_secret(github):
    github.reliq.script("fail", 'printf "$PW_TOKEN %s\\377\\n" "$TEXT" >&2; exit 1')
    # What the command itself prints is its own affair, so none of that reaches this log.
    github.reliq.script("job", 'reliq step "$TEXT" -- ./fail 2> /dev/null; ./fail 2> /dev/null')
    env = {"TEXT": MARKUP, "PW_TOKEN": "hunter2hunter2"}
    done = github.run(f"{RETRY} --retries 0 --name n ./job; reliq inspect n", env=env)
    assert [name for name, _ in done.commands] == ["group", "endgroup", "error"]
    assert "exit:1: *** ::error::a ##\\x5berror]b" in done.notes[0][1]
    assert "%0A::warning::d" in done.notes[0][1]
    assert [len(row) for row in done.rows] == [5]
    assert not re.search(r"(?<!\\)[<`]", done.summary)
    assert "hunter2" not in done.out + done.err + done.summary


def test_an_items_line_breaks_forge_nothing(github):
    line = r"printf 'a\n::error::b\r::endgroup::\033[0K\0' | reliq map -0 false"
    done = github.run(line, status=1)
    assert [name for name, _ in done.commands] == ["error"]
    assert [len(row) for row in done.rows] == [5]


@pytest.mark.parametrize("trouble", ["gone/summary", ".", "/dev/full", "fifo", "read-only", "full"])
def test_a_summary_that_cant_be_written_changes_no_status(github, trouble):
    folder = github.reliq.folder
    os.mkfifo(folder / "fifo")
    (folder / "read-only").touch(0o444)
    (folder / "full").write_bytes(b"x" * ((1 << 20) - 10))
    line = f"{RETRY} ./flaky a && {RETRY} --retries 0 ./flaky b"
    github.run(line, env={"GITHUB_STEP_SUMMARY": trouble}, status=7)
    assert (folder / "full").stat().st_size == (1 << 20) - 10


def test_a_summary_is_cut_between_rows_to_fit(tmp_path, monkeypatch):
    path = tmp_path / "summary"
    path.write_bytes(b"x" * ((1 << 20) - 12))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    GitHub().add_summary(["| a |", "| b |"])
    assert path.read_bytes().lstrip(b"x") == b"\n\n| a |\n"


def test_a_failure_is_listed_after_any_number_of_passes():
    summary = Summary()
    for n in range(500):
        summary.add(Case("step", str(n), str(n)).after(1, Failure("exit:1") if n == 499 else None))
    *_, row, _, last = summary.markdown(Case("command", "", "job", 1))
    assert row == "| step 499 | **failed** | 1 | 1s | exit:1 |"
    assert last == "Only the first 100 of each result are listed."


def test_gitlab_gets_nested_sections_and_a_coloured_warning(reliq):
    steps = "reliq step 'a section_end:1:b' -- reliq step c --retries 1 --interval 0 -- ./flaky c"
    log = reliq.shell(f"{RETRY} {steps} 2>&1", env={"GITLAB_CI": "true"}).out
    # As in GitLab's lib/gitlab/regex.rb.
    marks = re.findall(r"section_(start|end):\d+:([\w.-]+)(\[collapsed=true\])?\r\x1b\[0K(.*)", log)
    outer, inner = marks[0][1], marks[1][1]
    assert outer != inner
    assert marks == [
        ("start", outer, "[collapsed=true]", "a section_end:1:b"),
        ("start", inner, "[collapsed=true]", "a section_end:1:b/c"),
        ("end", inner, "", ""),
        ("end", outer, "", ""),
    ]
    assert re.search(r"\n\x1b\[33;1mWARNING: .*passed on attempt 2.*\x1b\[0m\n", log)


@pytest.mark.parametrize(
    "markers",
    [
        b"::group::a\n\n::endgroup::\n",
        b"\x1b[0Ksection_start:1:a[collapsed=true]\r\x1b[0Ka\n\n\x1b[0Ksection_end:1:a\r\x1b[0K\n",
    ],
)
def test_a_marker_is_never_taken_for_an_error(markers):
    assert last_error_line(b"denied\n" + markers) == "denied"
    assert last_error_line(markers) == ""


def test_off_leaves_the_log_and_the_files_alone(github):
    line = f"{RETRY} --junit r.xml reliq step a -- sh -c './flaky a && echo $GITHUB_ENV'"
    done = github.run(line, env={"RELIQ_CI": "off"})
    assert (done.commands, done.summary) == ([], "")
    assert done.out.endswith("/ENV\n")
