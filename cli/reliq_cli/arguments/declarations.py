"""The terms in which commands are declared.

A command's parameters are the attributes of a `Call` class. On the class each is its declaration,
and on the instance that the command is given, its value.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name, one_of, parse_id
from reliq_store.tuples import NamedTuple

T = TypeVar("T")

# What a parser found, by parameter name: text, a list of texts, or True for a switch.
Given = Mapping[str, Any]


class Parameter(Generic[T]):
    def value(self, given: Given) -> Any:
        raise NotImplementedError

    if TYPE_CHECKING:

        def __get__(self, call: object, owner: type) -> T: ...


class Option(Parameter[T]):
    """Make one with `switch`, `option` or `repeated`, which give it its type."""

    def __init__(
        self,
        flag: str,
        metavar: str | None,  # None: a switch
        help: str,
        parse: Callable[[str], object] = str,
        *,
        short: str | None = None,
        repeatable: bool = False,
        default: str | None = None,  # as a user would write it
        choices: Sequence[str] = (),
        section: str | None = None,  # of the help, if not that of its class
    ) -> None:
        self.flag, self.short, self.metavar, self.help = flag, short, metavar, help
        self.repeatable, self.default, self.choices = repeatable, default, choices
        self.section = section
        self.name = flag[2:].replace("-", "_")
        self._parse = one_of(*choices) if choices else parse

    def __set_name__(self, owner: type, _: str) -> None:
        self.section = self.section or vars(owner).get("section")

    @property
    def usage(self) -> str:
        flags = f"{self.short}, {self.flag}" if self.short else self.flag
        return f"{flags} {self.metavar}" if self.metavar else flags

    @property
    def full_help(self) -> str:
        notes = [f"One of {', '.join(self.choices)}."] if self.choices else []
        notes += ["Repeatable."] if self.repeatable else []
        notes += [f"Default: {self.default}."] if self.default else []
        return " ".join([self.help, *notes])

    def value(self, given: Given) -> Any:
        if self.metavar is None:
            return bool(given.get(self.name))
        text = given.get(self.name, self.default)
        try:
            if self.repeatable:
                return [self._parse(item) for item in text or ()]
            return None if text is None else self._parse(text)
        except InvalidInput as error:
            raise error.within(self.flag) from None


def switch(flag: str, help: str, **details: Any) -> Option[bool]:
    return Option(flag, None, help, **details)


@overload
def option(
    flag: str, metavar: str, help: str, parse: Callable[[str], T], *, default: str, **details: Any
) -> Option[T]: ...
@overload
def option(
    flag: str, metavar: str, help: str, parse: Callable[[str], T], **details: Any
) -> Option[T | None]: ...
def option(
    flag: str, metavar: str, help: str, parse: Callable[[str], Any], **details: Any
) -> Option[Any]:
    return Option(flag, metavar, help, parse, **details)


def repeated(
    flag: str, metavar: str, help: str, parse: Callable[[str], T], **details: Any
) -> Option[list[T]]:
    return Option(flag, metavar, help, parse, repeatable=True, **details)


class OptionGroup(Parameter[dict[str, object]]):
    """Options that the store checks. Its value holds those that were given, by name."""

    def __init__(self, options: Sequence[Option[object]]) -> None:
        self.options = options

    def value(self, given: Given) -> dict[str, object]:
        return {each.name: each.value(given) for each in self.options if each.name in given}


class Argument(Parameter[T]):
    """Make one with `argument`, `optional` or `many`, which give it its type."""

    name: str

    def __init__(
        self,
        metavar: str,
        help: str,
        parse: Callable[[str], object],
        *,
        required: bool,
        many: bool = False,
        after_dashes: bool = False,
        ends_options: bool = False,  # by its first word, so that the dashes may be left out
    ) -> None:
        self.metavar, self.help, self._parse = metavar, help, parse
        self.required, self.many, self.after_dashes = required, many, after_dashes
        self.ends_options = ends_options

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @property
    def usage(self) -> str:
        dashes = "[--] " if self.ends_options else "-- " if self.after_dashes else ""
        text = dashes + self.metavar + ("..." if self.many else "")
        return text if self.required else f"[{text}]"

    def value(self, given: Given) -> Any:
        text = given.get(self.name)
        if self.many:
            return [self._parse(item) for item in text or ()]
        return None if text is None else self._parse(text)


def argument(metavar: str, help: str, parse: Callable[[str], T]) -> Argument[T]:
    return Argument(metavar, help, parse, required=True)


def optional(metavar: str, help: str, parse: Callable[[str], T]) -> Argument[T | None]:
    return Argument(metavar, help, parse, required=False)


def many(
    metavar: str, help: str, parse: Callable[[str], T], *, required: bool = False, **details: bool
) -> Argument[list[T]]:
    return Argument(metavar, help, parse, required=required, many=True, **details)


class Named(int):
    """In place of a message's id, until the store has been asked for the `retry` of this name."""

    name: str


def parse_message(text: str) -> int:
    if text.isascii() and text.isdigit():
        return parse_id(text)
    named = Named()
    named.name = check_name(text, "id or name")
    return named


class Call:
    """What every command takes."""

    section = "Common options"
    db = option(
        "--db",
        "STORE",
        "A path or a postgresql:// URL. Default: RELIQ_DB, else ~/.local/state/reliq/reliq.db.",
        str,
    )
    quiet = switch("--quiet", "Leave only errors on stderr.")

    @staticmethod
    def misuse(words: Sequence[str]) -> str | None:
        """What was probably meant by these words, given where a command should follow `--`."""
        return None

    def has_names(self) -> bool:
        return _has_names(list(vars(self).values()))

    def transaction(self) -> str | None:
        """The transaction or session that the call is in, if any."""
        return checked_transaction(os.environ.get("RELIQ_TX"), "RELIQ_TX")


# Not a quoted name, which would start Python's compiler, at a tenth of a short command's time.
C = TypeVar("C", bound=Call)


def _has_names(value: object) -> bool:
    return any(map(_has_names, value)) if isinstance(value, list) else isinstance(value, Named)


def checked_transaction(name: str | None, source: str) -> str | None:
    if name == "":
        remedy = "give a transaction or a session, or leave it out"
        raise InvalidInput(f"{source} is empty", remedy=remedy)
    return None if name is None else check_name(name, "transaction name")


def _parameters(call: type[Call]) -> dict[str, Parameter[Any]]:
    """By attribute: a class's own first, and then those of its bases."""
    found: dict[str, Parameter[Any]] = {}
    for level in call.__mro__:
        for name, each in vars(level).items():
            if isinstance(each, Parameter):
                found.setdefault(name, each)
    return found


def _options(call: type[Call]) -> list[Option[Any]]:
    options: list[Option[Any]] = []
    for each in _parameters(call).values():
        if isinstance(each, Option | OptionGroup):
            options += [each] if isinstance(each, Option) else each.options
    return options


COMMON = _options(Call)


class Command:
    def __init__(
        self,
        name: str,  # one word, or a family and a word
        run: Callable[[Any], int | None],  # its docstring is the help; None is exit status 0
        examples: Sequence[str],
        aliases: Sequence[str],
    ) -> None:
        self.name, self.run, self.examples, self.aliases = name, run, examples, aliases
        self._call: type[Call] = run.__annotations__["call"]
        self.arguments = [p for p in _parameters(self._call).values() if isinstance(p, Argument)]
        self.options = _options(self._call)
        self.ends_options = any(each.ends_options for each in self.arguments)

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(text.split()) for text in (self.run.__doc__ or "").split("\n\n")]

    @property
    def usage(self) -> str:
        before = [each.usage for each in self.arguments if not each.after_dashes]
        after = [each.usage for each in self.arguments if each.after_dashes]
        return " ".join([*before, "[OPTIONS]", *after])

    def sections(self) -> dict[str, list[tuple[str, str]]]:
        """The terms and texts of its reference, under their headings."""
        sections = {"Arguments": [(a.metavar, a.help) for a in self.arguments], "Options": []}
        for each in self.options:
            sections.setdefault(each.section or "Options", []).append((each.usage, each.full_help))
        return {heading: rows for heading, rows in sections.items() if rows}

    def bind(self, given: Given, argv: Sequence[str]) -> Call:
        """Checks and converts what either parser found."""
        after_dashes = list(argv[argv.index("--") + 1 :]) if "--" in argv else []
        for before, last in pairwise(self.arguments):
            words = [given.get(before.name), *given.get(last.name, ())]
            # A parser fills an optional argument with the command's first word.
            if last.after_dashes and not before.required and words == after_dashes:
                given = {**given, before.name: None, last.name: after_dashes}
        for each in self.arguments:
            value = given.get(each.name)
            is_missing = each.required and value in (None, [], ())
            if each.after_dashes and (is_missing or list(value or ()) != after_dashes):
                misuse = self._call.misuse(value or ())
                if is_missing or misuse or not each.ends_options:
                    cause = f"give the command after --, as in: {self.examples[0]}"
                    raise InvalidInput(cause, remedy=misuse)
            if is_missing:
                raise InvalidInput(f"{each.metavar} is missing, as in: {self.examples[0]}")
        self._refuse_swallowed_option(given, argv)
        call = self._call()
        vars(call).update({name: p.value(given) for name, p in _parameters(self._call).items()})
        return call

    def _refuse_swallowed_option(self, given: Given, argv: Sequence[str]) -> None:
        """As in `--note $UNSET --dry-run`, which would otherwise be no dry run."""
        by_flag = {flag: each for each in self.options for flag in (each.flag, each.short)}
        for word, following in pairwise(argv):
            if (taker := by_flag.get(word)) and following in by_flag:
                value = given.get(taker.name)
                if following in ((value or ()) if taker.repeatable else (value,)):
                    cause = f"{word} has no value, as {following} is another option"
                    remedy = f"is a variable unset? If not, write {taker.flag}={following}"
                    raise InvalidInput(cause, remedy=remedy)


class Invocation(NamedTuple):
    command: Command
    given: Given


def command(
    name: str, *, examples: Sequence[str], aliases: Sequence[str] = ()
) -> Callable[[Callable[[C], int | None]], Command]:
    """The function's one parameter, `call`, is annotated with the class of its options."""
    return lambda run: Command(name, run, examples, aliases)
