"""Parses plain calls, sparing each line of a script Typer's start-up."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from reliq_cli.arguments.declarations import COMMON, Command, Invocation, Option


class _NotPlain(Exception):
    """Typer must take this call, to explain it or to refuse it."""


def parse(argv: Sequence[str], find: Callable[[str], Sequence[Command]]) -> Invocation | None:
    given: dict[str, Any] = {}
    words = iter(argv)
    try:
        verb = _read_options(words, COMMON, given)
        commands = {each.name: each for each in find(verb or "")}
        if commands and verb not in commands:  # It names a family.
            verb = f"{verb} {_read_options(words, COMMON, given)}"
        command = commands.get(verb or "")
        if command is None:
            return None
        positionals = []
        while (word := _read_options(words, command.options, given)) is not None:
            positionals += [] if word == "--" else [word]
            positionals += words if word == "--" or command.ends_options else ()
    except _NotPlain:
        return None
    for argument in command.arguments:
        count = len(positionals) if argument.many else 1
        taken, positionals = positionals[:count], positionals[count:]
        if taken:
            given[argument.name] = taken if argument.many else taken[0]
    return None if positionals else Invocation(command, given)


def _read_options(
    words: Iterator[str], options: Sequence[Option[Any]], given: dict[str, Any]
) -> str | None:
    """Takes options up to the next word that is not one, which it returns."""
    for word in words:
        if word in ("-", "--") or not word.startswith("-"):
            return word
        if word.startswith("--"):
            flag, equals, attached = word.partition("=")
            has_value = bool(equals)
        else:  # As in -j4.
            flag, attached, has_value = word[:2], word[2:], len(word) > 2
        option = next((each for each in options if flag in (each.flag, each.short)), None)
        if option is None or (has_value and option.metavar is None):
            raise _NotPlain
        value = True if option.metavar is None else attached if has_value else next(words, None)
        if value is None:
            raise _NotPlain
        given[option.name] = [*given.get(option.name, ()), value] if option.repeatable else value
    return None
