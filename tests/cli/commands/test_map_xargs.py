"""What users of xargs and GNU parallel type."""

import shlex
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.command import wait_until

IS_GNU = b"GNU" in subprocess.run(["xargs", "--version"], capture_output=True).stdout
# Notes its items, prints them, and fails if a file says so.
WORK = ("sh", "-c", 'echo "$*" >> ran; echo "$*"; for i; do [ ! -e fail-$i ] || exit 3; done', "_")
HELD = ("sh", "-c", 'echo "$*" >> ran; until [ -e go ]; do sleep 0.02; done', "_")
TEXTS = ["a", "é", " ", "'", '"', "\\", "{}", "@", "=", "-n", "$x", ",", "\n"]


def ran(reliq):
    path = reliq.folder / "ran"
    return sorted(path.read_text().splitlines()) if path.exists() else []


@pytest.mark.skipif(not IS_GNU, reason="needs GNU xargs")
@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.sampled_from(TEXTS), max_size=3).map("".join), max_size=6),
    st.sampled_from([("\0", "-0"), (",", "-d,"), ("\n", r"-d\n"), ("@", r"--delimiter=\x40")]),
    st.sampled_from(["-n1", "-n2", "-n5", "-I=", "-I{}"]),
    st.booleans(),
)
def test_commands_get_the_arguments_that_xargs_gives(inside, tmp_path, items, end, how, is_ended):
    path = tmp_path / "items"
    path.write_text(end[0].join(items) + end[0] * is_ended)
    options = ["-r", "-a", str(path), end[1], how]
    words = ["first", "<={}>", "=", "{}"] if how.startswith("-I") else ["first"]
    show = ["sh", "-c", r'printf "%s\0" "$#" "$@"', "_"]
    theirs = subprocess.run(["xargs", *options, *show, *words], capture_output=True, check=True)
    calls = inside("map", *options, "--dry-run", *show, *words).out
    script = f'sh() {{ shift 3; printf "%s\\0" "$#" "$@"; }}\n{calls}'
    assert subprocess.run(["bash", "-c", script], capture_output=True).stdout == theirs.stdout


@pytest.mark.parametrize(
    ("call", "commands"),
    [
        ("-n 2 mv {} to ::: a b c", "mv a b to|mv c to"),
        ("-n 2 echo {#} {/} ::: x/a x/b x/c", "echo 1 a b|echo 3 c"),
        ("-X -j 3 echo ::: a b c d", "echo a b|echo c|echo d"),
        ("-0rtn1 -P0 echo x{} ::: a", "echo xa"),
        ("-I % echo %{.} ::: a", "echo 'a{.}'"),
        ("-I % echo ::: a", "echo"),
        ("echo :::", ""),
    ],
)
def test_the_commands_of_a_call(inside, call, commands):
    assert "|".join(inside("map", "--dry-run", *call.split()).out.splitlines()) == commands


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("--joblog log echo", "--name"),
        ("-L1 echo", "-n N"),
        ("--replace echo {}", "-I STR"),
        ("--colsep , echo {1}", "--each csv"),
        ("--halt now,fail=1 echo", "--fail-fast"),
        ("-j +0 echo", "nproc"),
        ("echo ::: a ::: b", "one list"),
        ("echo :::: file", "-a FILE"),
        ("echo x{1} ::: a", "{} is the item"),
        ("echo {=s/a/b/=}", "no placeholder"),
        ("-n 2 echo x{}", "whole argument"),
        ("-a one -a two echo", "cat a b"),
        ("http://127.0.0.1/{} ::: a", "curl"),
        ("-d ab echo", "one character"),
        ("-a file echo ::: a", "don't go together"),
        ("--each csv -n 2 echo", "don't go together"),
        ("-X --fallback cat echo", "one item"),
        ("--failed f echo ::: 'a\nb'", "add -0"),
        ("--key-field id echo", "--each"),
        ("--results out echo", ".csv"),
        ("-a a.csv --results ./a.csv echo", "give another"),
    ],
)
def test_what_map_lacks_is_refused_with_what_to_use(inside, call, advice):
    assert advice in inside("map", *shlex.split(call), status=2).err


def test_batches_fit_a_command_line_and_an_item_that_cannot_fails_alone(reliq):
    numbers = [str(n) for n in range(100_000)]
    items = "\n".join([*numbers[:50], "x" * 3_000_000, *numbers[50:]])
    done = reliq("map", "-X", "-k", "-j", 2, "echo", input=items, status=1)
    assert done.out.split() == numbers
    assert len(done.out.splitlines()) < 10
    assert "Argument list too long" in done.err
    assert "100,000 of 100,001 items done, 1 failed" in done.err


def test_no_two_commands_share_a_slot_and_each_is_shown(reliq):
    script = "mkdir slot{%} && sleep 0.02 && rmdir slot{%} && echo {#} {%}"
    done = reliq("map", "-tk", "-P", 2, "sh", "-c", script, ":::", *"abcdef")
    numbers, slots = zip(*map(str.split, done.out.splitlines()), strict=True)
    assert ("".join(numbers), set(slots), done.err.count("sh -c 'mkdir")) == ("123456", {*"12"}, 6)


def test_a_done_item_with_another_number_is_neither_repeated_nor_passed_off(reliq_on_each):
    reliq, call = reliq_on_each, (*WORK, "{#}{}", ":::")
    reliq("map", "--name", "n", *call, *"abc")
    refused = reliq("map", "--name", "n", *call, *"ac", status=4)
    assert "'c' is done, but its {#} was 3 and is now 2" in refused.err
    reliq("map", "--name", "n", "--assume-same", *call, *"ac")
    assert ran(reliq) == ["1a", "2b", "3c"]
    reliq("map", "--name", "n", "--redo", "c", *call, *"ac")
    assert ran(reliq) == ["1a", "2b", "2c", "3c"]


@pytest.mark.parametrize(
    ("options", "words", "items"),
    [
        ([], ["cat", "{}.txt"], "p\n"),
        ([], ["dd", "if={}.txt"], "p\n"),
        (["--each", "csv"], ["cat", "{f}"], "f\np.txt\n"),
    ],
)
def test_a_changed_file_is_noticed_however_the_command_names_it(reliq, options, words, items):
    call = ("map", "--name", "n", *options)
    (reliq.folder / "p.txt").write_text("old")
    reliq(*call, *words, input=items)
    (reliq.folder / "p.txt").write_text("newer")
    refused = reliq(*call, *words, input=items, status=4)
    assert (refused.out, "its file 'p.txt' has changed" in refused.err) == ("", True)
    advised = shlex.split(refused.err.partition("--input ")[2])[0]
    assert reliq(*call, "--input", advised, *words, input=items).out == "newer"


def test_a_file_that_items_add_to_is_no_change(reliq):
    (reliq.folder / "ran").touch()
    call = ("map", "--name", "n", "-j", 1, "sh", "-c", 'echo "$1" >> "$2"', "_", "{/}", "{//}")
    for _ in "first", "again":
        reliq(*call, ":::", "ran/a", "ran/b")
    assert ran(reliq) == ["a", "b"]


class TestNamedBatches:
    def test_one_fails_as_one_and_its_items_are_remembered_singly(self, reliq_on_each):
        reliq, call = reliq_on_each, ("map", "--name", "n", "-k")
        (reliq.folder / "fail-d").touch()
        done = reliq(*call, "-n", 2, *WORK, ":::", *"abcde", status=1)
        assert "'c' and 1 more: exit:3\nreliq: 3 of 5 items done, 2 failed" in done.err
        assert (reliq.store.count(state="done"), reliq.store.count(state="dead")) == (3, 2)
        reliq.shell("rm fail-d ran")
        assert reliq(*call, "-n", 9, *WORK, ":::", *"abdfe").out == "a b\nd f\ne\n"
        assert ran(reliq) == ["d f"]
        assert "damage" not in reliq("doctor").out

    def test_its_output_does_not_pass_for_that_of_some_of_its_items(self, reliq):
        reliq("map", "--name", "n", "-n", 2, "echo", ":::", "a", "b")
        assert "not exact" in reliq("map", "--name", "n", "echo", ":::", "b", status=1).err

    def test_under_at_most_once_none_of_a_killed_one_runs_again(self, reliq):
        call = ("map", "--name", "n", "--delivery", "at-most-once", "-j", 1, "-n", 2, *HELD)
        first = reliq.start(*call, ":::", *"abcd")
        wait_until(lambda: ran(reliq))
        first.kill()
        first.wait()
        (reliq.folder / "go").touch()
        reliq(*call, ":::", *"bcd", status=1)
        assert ran(reliq) == ["a b", "c", "d"]

    def test_one_that_is_cancelled_from_outside_ends_whole(self, reliq):
        call = reliq.start("map", "--name", "n", "-j", 1, "-n", 2, *HELD, ":::", *"abcd")
        wait_until(lambda: ran(reliq) and reliq.store.count() == 4)
        reliq("cancel", 3)
        (reliq.folder / "go").touch()
        assert (call.wait(), ran(reliq), reliq.store.count(state="cancelled")) == (1, ["a b"], 2)


def test_a_named_map_says_that_it_had_no_items(reliq):
    assert "the input has no items" in reliq("map", "--name", "n", "false", input="").err


def test_no_other_placeholder_is_replaced_under_capital_i(reliq):
    ran = reliq("map", "-I{}", "echo", "{}", "{#}", input=b"a\n")
    assert (ran.out, "'{#}' is text" in ran.err) == ("a {#}\n", True)
