"""The terms in which commands are declared."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from reliq_store.model.errors import InvalidInput
from reliq_store.policy.settings import one_of

# What a parser found, by parameter name: text, a list of texts, or True for a switch.
Given = Mapping[str, Any]


class Option(NamedTuple):
    flag: str
    metavar: str | None  # None: a switch
    help: str
    parse: Callable[[str], Any] = str
    short: str | None = None
    repeatable: bool = False
    default: str | None = None  # as a user would write it
    choices: Sequence[str] = ()
    section: str = "Options"

    @property
    def name(self) -> str:
        return self.flag[2:].replace("-", "_")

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

    def convert(self, given: Any) -> Any:
        if self.metavar is None:
            return bool(given)
        parse = one_of(*self.choices) if self.choices else self.parse
        text = self.default if given is None else given
        try:
            if self.repeatable:
                return [parse(item) for item in given or ()]
            return None if text is None else parse(text)
        except InvalidInput as error:
            raise error.within(self.flag) from None


class Argument(NamedTuple):
    name: str
    metavar: str
    help: str
    parse: Callable[[str], Any] = str
    required: bool = True
    many: bool = False
    after_dashes: bool = False

    @property
    def usage(self) -> str:
        text = ("-- " if self.after_dashes else "") + self.metavar + ("..." if self.many else "")
        return text if self.required else f"[{text}]"

    def convert(self, given: Any) -> Any:
        if self.many:
            return [self.parse(item) for item in given or ()]
        return None if given is None else self.parse(given)


class Call:
    """A command's parsed options and arguments, as attributes."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.__dict__.update(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no parameter named {name} is declared")


DB = Option(
    "--db",
    "STORE",
    "A path or a postgresql:// URL. Default: RELIQ_DB, else ~/.local/state/reliq/reliq.db.",
    section="Common options",
)
QUIET = Option("--quiet", None, "Leave only errors on stderr.", section="Common options")
COMMON = (DB, QUIET)

Run = Callable[[Call], int | None]


class Command(NamedTuple):
    name: str  # one word, or a family and a word
    run: Run  # its docstring is the help; it returns the exit status, or None for 0
    arguments: Sequence[Argument]
    options: Sequence[Option]
    examples: Sequence[str]
    aliases: Sequence[str]

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(text.split()) for text in (self.run.__doc__ or "").split("\n\n")]

    @property
    def usage(self) -> str:
        before = [argument.usage for argument in self.arguments if not argument.after_dashes]
        after = [argument.usage for argument in self.arguments if argument.after_dashes]
        return " ".join([*before, "[OPTIONS]", *after])

    def sections(self) -> dict[str, list[tuple[str, str]]]:
        """The terms and texts of its reference, under their headings."""
        sections = {"Arguments": [(a.metavar, a.help) for a in self.arguments], "Options": []}
        for option in self.options:
            sections.setdefault(option.section, []).append((option.usage, option.full_help))
        return {heading: rows for heading, rows in sections.items() if rows}

    def bind(self, given: Given, argv: Sequence[str]) -> Call:
        """Checks and converts what either parser found."""
        after_dashes = list(argv[argv.index("--") + 1 :]) if "--" in argv else []
        for argument in self.arguments:
            value = given.get(argument.name)
            if argument.after_dashes and (not value or list(value) != after_dashes):
                raise InvalidInput(f"give the command after --, as in: {self.examples[0]}")
            if argument.required and value in (None, [], ()):
                raise InvalidInput(f"{argument.metavar} is missing, as in: {self.examples[0]}")
        parameters: list[Argument | Option] = [*self.arguments, *self.options]
        return Call({each.name: each.convert(given.get(each.name)) for each in parameters})


class Invocation(NamedTuple):
    command: Command
    given: Given


def command(
    name: str, *parameters: Argument | Option, examples: Sequence[str], aliases: Sequence[str] = ()
) -> Callable[[Run], Command]:
    arguments = [each for each in parameters if isinstance(each, Argument)]
    options = [each for each in parameters if isinstance(each, Option)]
    return lambda run: Command(name, run, arguments, [*options, *COMMON], examples, aliases)
