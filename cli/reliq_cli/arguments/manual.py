"""Man pages, in roff, from the same declarations as --help."""

from collections.abc import Iterable, Mapping, Sequence

from reliq_cli import __version__
from reliq_cli.arguments import overview
from reliq_cli.arguments.declarations import COMMON, Command

Rows = Iterable[tuple[str, str]]
_ABOUT_ITSELF = {
    "-h, --help": "Show a command's help, with its everyday options if it has many, and exit.",
    "--help-all": "Show a command's help with every option, and exit.",
    "--version": "Show the version, and exit.",
}


def pages(chapters: Mapping[str, Sequence[Command]]) -> dict[str, str]:
    """The text of each page, by file name."""
    commands = [command for chapter in chapters.values() for command in chapter]
    rendered = {f"{_page_name(command)}.1": _command_page(command) for command in commands}
    return rendered | {"reliq.1": _main_page(chapters)}


def _page_name(command: Command) -> str:
    return "reliq-" + command.name.replace(" ", "-")


def _escape(text: str) -> str:
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti")):
        text = text.replace(plain, roff)
    return "\\&" + text if text.startswith(".") else text


def _opening(name: str, summary: str, synopsis: str, examples: Sequence[str]) -> list[str]:
    return [
        f'.TH {name.upper()} 1 "" "reliq {__version__}" "reliq manual"',
        ".nh",
        ".ad l",
        ".SH NAME",
        f"{name} \\- {_escape(summary[0].lower() + summary[1:].rstrip('.'))}",
        ".SH SYNOPSIS",
        _escape(synopsis),
        ".SH EXAMPLES",
        ".nf",
        *map(_escape, examples),
        ".fi",
    ]


def _section(heading: str, rows: Rows) -> list[str]:
    entries = [f".TP\n\\fB{_escape(term)}\\fR\n{_escape(text)}" for term, text in rows]
    return [f".SH {heading.upper()}", *entries]


def _command_page(command: Command) -> str:
    summary, *details = command.paragraphs
    synopsis = f"reliq {command.name} {command.usage}"
    lines = _opening(_page_name(command), summary, synopsis, command.examples)
    if details:
        lines += [".SH DESCRIPTION", "\n.PP\n".join(map(_escape, details))]
    for heading, rows in command.sections().items():
        lines += _section(heading, rows)
    return "\n".join([*lines, ".SH SEE ALSO", r"\fBreliq\fR(1)", ""])


def _main_page(chapters: Mapping[str, Sequence[Command]]) -> str:
    synopsis = "reliq [--db STORE] [--quiet] COMMAND ..."
    lines = _opening("reliq", overview.SUMMARY, synopsis, overview.EXAMPLES)
    lines += _section(overview.CHOICE_HEADING, overview.CHOICE.items())
    for heading, commands in chapters.items():
        lines += _section(heading, [(f"{_page_name(c)}(1)", c.paragraphs[0]) for c in commands])
    options = [(option.usage, option.full_help) for option in COMMON]
    lines += _section("Options", [*options, *_ABOUT_ITSELF.items()])
    lines += _section("Environment", overview.ENVIRONMENT.items())
    lines += _section("Exit status", overview.EXIT_CODES.items())
    passed_on = (
        "retry, step, lock, once, atomic and run --strict pass on their command's status: "
        "128+N for signal N, 124 for a timeout, and 126 or 127 if it could not start."
    )
    return "\n".join([*lines, ".PP", _escape(passed_on), ""])
