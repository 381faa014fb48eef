"""Help, the man pages and completion know every command, and every option of each."""

import re
from importlib import import_module
from pkgutil import iter_modules

import pytest

from reliq_cli import commands
from reliq_cli.arguments import app, manual, overview
from reliq_cli.arguments.declarations import Command

CHAPTERS = commands.chapters()
COMMANDS = [command for chapter in CHAPTERS.values() for command in chapter]
TYPER = app.build(CHAPTERS)


@pytest.fixture
def typed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(line):
        TYPER.main(line.split(), "reliq", standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture
def completions(typed, monkeypatch, capsys):
    def complete(line):
        monkeypatch.setenv("_RELIQ_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", line)
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
        with pytest.raises(SystemExit):
            typed("")
        return capsys.readouterr().out.split()

    return complete


def missing(command, text):
    return [each.flag for each in command.options if each.usage not in text]


def test_every_command_that_is_declared_is_in_a_chapter():
    names = [f"{commands.__name__}.{each.name}" for each in iter_modules(commands.__path__)]
    members = [member for name in names for member in vars(import_module(name)).values()]
    declared = {member.name for member in members if isinstance(member, Command)}
    assert declared == {command.name for command in COMMANDS}


def test_every_command_has_help_with_an_example_of_itself(typed):
    for command in COMMANDS:
        examples = typed(f"{command.name} --help").split("Examples:")[1]
        assert re.search(rf"reliq (--db \S+ )?{command.name}\b", examples), command.name


def test_help_that_leaves_out_an_option_names_help_all_which_has_it(typed):
    for command in COMMANDS:
        short, whole = (typed(f"{command.name} {flag}") for flag in ("--help", "--help-all"))
        assert missing(command, whole) == [], command.name
        assert not missing(command, short) or "--help-all" in short, command.name


@pytest.mark.parametrize("family", ["", *overview.FAMILIES])
def test_help_all_lists_the_commands_of_a_family(typed, family):
    below = [c.name.removeprefix(family) for c in COMMANDS if c.name.startswith(family)]
    listed = re.findall(r"^  ([a-z]+)  ", typed(f"{family} --help-all"), re.MULTILINE)
    assert set(listed) >= {name.split()[0] for name in below} != set()


def test_the_man_pages_have_every_command_and_option():
    pages = {name: text.replace("\\-", "-") for name, text in manual.pages(CHAPTERS).items()}
    for command in COMMANDS:
        name = "reliq-" + command.name.replace(" ", "-")
        assert f"{name}(1)" in pages["reliq.1"]
        assert missing(command, pages[f"{name}.1"].replace("\\(aq", "'")) == [], name


def test_the_shell_completes_every_command_and_option(completions):
    for command in COMMANDS:
        *family, verb = command.name.split()
        assert verb in completions(" ".join(["reliq", *family, verb[0]]))
        offered = completions(f"reliq {command.name} --")
        flags = [*(each.flag for each in command.options), "--help-all"]
        assert [flag for flag in flags if flag not in offered] == [], command.name
