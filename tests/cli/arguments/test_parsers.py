"""The quick dispatcher and Typer read the same declarations, and must agree."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reliq_cli import commands
from reliq_cli.arguments import app, quick
from reliq_store.model.errors import InvalidInput, NotFound

TYPER = app.build(commands.chapters())
COMMANDS = [command for chapter in commands.chapters().values() for command in chapter]
WORDS = st.sampled_from(
    ["q", "1", "-1", "5s", "a=b", "", " ", "-", "--", "-x", "--nope", "--help=", "tx-1", "\udcff"]
) | st.text(max_size=4).filter(lambda word: not word.startswith("-h"))


@st.composite
def calls(draw):
    command = draw(st.sampled_from(COMMANDS))
    argv = draw(st.sampled_from([[], [], ["--db", "a"], ["--quiet"], ["--db=a", "--db", "b"]]))
    argv = [*argv, *command.name.split()]
    for _ in range(draw(st.integers(0, 5))):
        option, word = draw(st.sampled_from(command.options)), draw(WORDS)
        flag = draw(st.sampled_from([option.flag, option.short or option.flag]))
        plain = [flag, word] if option.metavar else [flag]
        attached = [flag + draw(st.sampled_from(["=", ""])) + word]
        argv += draw(st.sampled_from([plain, plain, attached, [flag], [word], [word]]))
    return argv + draw(st.sampled_from([[], ["--", "cmd", "--db", "x"]]))


def meaning(invocation, argv):
    try:
        return invocation.command.name, vars(invocation.command.bind(invocation.given, argv))
    except (InvalidInput, NotFound) as error:
        return str(error)


@settings(max_examples=1500)
@given(calls())
def test_whatever_the_quick_parser_accepts_means_the_same_to_typer(argv):
    if quickly := quick.parse(argv, commands.under):
        slowly = TYPER.main(argv, "reliq", standalone_mode=False)
        assert meaning(quickly, argv) == meaning(slowly, argv)


@pytest.mark.parametrize(
    "call",
    [
        "enqueue q x --priority -5 --key=k",
        "--db a.db receive q --raw --ack -n 1",
        "ack 1 2",
        "nack --ack-id x --dead",
        "run -q ops --retries -1 -- ls -l",
        "once t --version 1.2 --async -- ls",
        "begin",
        "commit tx-1",
        "rollback --if-active",
        "status -q mail --json",
        "queue --db a.db set q --retries 1",
    ],
)
def test_plain_calls_take_the_quick_path(call):
    assert quick.parse(call.split(), commands.under).command.name.split()[-1] in call


def test_usage_errors_are_one_line(reliq):
    for argv in (["nope"], ["enqueue", "--nope"], ["queue"], ["list", "--limit"], ["atomic", "ls"]):
        refused = reliq(*argv, status=2)
        assert (refused.out, refused.err.count("\n")) == ("", 1), argv


def test_a_commands_own_option_before_any_dashes_gets_the_hint(inside):
    assert "go after --, as in: reliq once" in inside("once", "t", "pytest", "-x", status=2).err
    assert "see reliq retry --help" in inside("retry", "-x", "--", "pytest", status=2).err


@pytest.mark.parametrize("verb", ["retry", "run", "map"])
def test_the_first_word_that_is_no_option_starts_the_command(verb):
    command = ["git", "--quiet", "log", "--help", "--", "-x"]
    argv = [verb, "--retries", "2", *command]
    for found in (
        quick.parse(argv, commands.under),
        TYPER.main(argv, "reliq", standalone_mode=False),
    ):
        call = found.command.bind(found.given, argv)
        assert (call.argv, call.quiet, call.policy) == (command, False, {"retries": "2"})


@pytest.mark.parametrize("verb", ["retry", "run", "map", "step", "schedule set"])
def test_help_is_short_and_help_all_has_every_option(inside, monkeypatch, verb):
    monkeypatch.setenv("COLUMNS", "80")
    short, whole = (inside(*verb.split(), flag).out for flag in ("--help", "--help-all"))
    assert (short.count("\n") <= 50, "--help-all" in short) == (True, True)
    (command,) = (each for each in COMMANDS if each.name == verb)
    assert [each.flag for each in command.options if each.usage not in whole] == []


def test_the_shell_can_complete_commands_options_and_choices(reliq):
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return reliq(env={"_RELIQ_COMPLETE": "complete_bash", **words}).out.split()

    assert completions("reliq enq") == ["enqueue"]
    assert completions("reliq queue set q --fallback-a") == ["--fallback-after"]
    assert completions("reliq enqueue q --delivery exa") == ["exactly-once"]


@pytest.mark.parametrize("verb", ["output", "retry", "replay"])
def test_help_breaks_no_line_at_a_hyphen(reliq, verb):
    text = reliq(verb, "--help").out
    assert not re.search(r"\w-\n", text)
    assert text.isascii()


def test_an_option_is_not_taken_for_the_value_of_another(inside):
    inside("enqueue", "q", "body")
    for words in (["--note", "--dry-run"], ["-q", "--dry-run"]):
        assert "has no value" in inside("cancel", 1, *words, status=2).err
    assert "cancelled" not in inside("list").out
    inside("cancel", 1, "--note=--dry-run")
    assert "cancelled" in inside("list", "--state", "cancelled").out
