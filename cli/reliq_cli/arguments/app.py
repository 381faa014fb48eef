"""The Typer app: every command, with help, usage errors and shell completion."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from reliq_cli import __version__
from reliq_cli.arguments import overview
from reliq_cli.arguments.declarations import COMMON, Argument, Command, Invocation, Option, switch
from reliq_cli.arguments.suggestions import commands_like, in_place_of
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted

_VERSION = switch("--version", "Show the version and exit.")
_HELP_ALL = switch("--help-all", "Show the help with every option, and exit.")
_UNBREAKABLE = "\u2011"  # stands in for hyphens, as Typer would wrap a flag or a value at one


def parse(argv: Sequence[str], chapters: Mapping[str, Sequence[Command]]) -> Invocation | None:
    """None if Typer has answered the call itself, as with --help."""
    try:
        parsed = build(chapters).main(list(argv), "reliq", standalone_mode=False)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        explain = getattr(error, "format_message", error.__str__)
        cause = " ".join(explain().split()).rstrip(".?")
        where = context.command_path if context else "reliq"
        remedy = f"see {where} --help"
        flag = getattr(error, "option_name", "")
        if advice := in_place_of(flag, where):
            cause, remedy = f"no such option: {flag}", advice
        elif "--" not in argv and (example := _example_with_dashes(where, chapters)):
            remedy = f"a command and its own options go after --, as in: {example}"
        raise InvalidInput(f"{cause[:1].lower()}{cause[1:]}", remedy=remedy) from None
    return parsed if isinstance(parsed, Invocation) else None


def _example_with_dashes(where: str, chapters: Mapping[str, Sequence[Command]]) -> str | None:
    for command in (command for chapter in chapters.values() for command in chapter):
        needs_dashes = any(a.after_dashes for a in command.arguments) and not command.ends_options
        if where == f"reliq {command.name}" and needs_dashes:
            return command.examples[0]
    return None


def build(chapters: Mapping[str, Sequence[Command]]) -> Any:
    plain: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}
    # The help of reliq and of a family is always whole. A command has a --help-all of its own.
    settings = {"help_option_names": ["-h", "--help", _HELP_ALL.flag], "max_content_width": 100}
    app = typer.Typer(cls=_root_class(chapters), context_settings=settings, **plain)
    app.callback(invoke_without_command=True)(_with_signature(_at_root, [*COMMON, _VERSION]))
    families = {
        name: typer.Typer(cls=_Suggesting, help=text, **plain)
        for name, text in overview.FAMILIES.items()
    }
    for name, family in families.items():
        family.callback()(_with_signature(lambda **_: None, COMMON))
        app.add_typer(family, name=name)
    for command in (command for chapter in chapters.values() for command in chapter):
        family_name, _, verb = command.name.rpartition(" ")
        for name in (verb, *command.aliases):
            register = families.get(family_name, app).command(
                name, cls=_command_class(command), help=command.paragraphs[0], hidden=name != verb
            )
            register(_collector(command))
    return typer.main.get_command(app)


def _at_root(context: typer.Context, version: bool, **_: Any) -> None:
    if version:
        sys.stdout.write(f"reliq {__version__}\n")
        raise typer.Exit
    if context.invoked_subcommand is None:
        sys.stderr.write(context.get_help() + "\n")
        raise InvalidInput("name one of the commands above")


def _collector(command: Command) -> Callable[..., Any]:
    """Typer only gathers the words. `Command.bind` converts them, for both parsers alike."""

    def collect(context: typer.Context, help_all_: bool, **values: Any) -> Invocation:
        if help_all_:
            context.meta[_HELP_ALL.name] = True
            sys.stdout.write(context.get_help() + "\n")
            raise typer.Exit
        outer = (context.find_root(), context.parent or context)
        before_verb = [(each.name, level.params[each.name]) for level in outer for each in COMMON]
        found = [(_own_name(name), value) for name, value in values.items()]
        given = [*before_verb, *found]
        return Invocation(command, {k: v for k, v in given if v not in (None, False, [], ())})

    return _with_signature(collect, [*command.arguments, *command.options, _HELP_ALL], suffix="_")


def _own_name(parameter: str) -> str:
    return parameter.removesuffix("_")  # added because `async`, for one, can't name a parameter


def _with_signature(
    function: Callable[..., Any],
    parameters: Sequence[Argument[Any] | Option[Any]],
    suffix: str = "",
) -> Callable[..., Any]:
    keyword = inspect.Parameter.KEYWORD_ONLY
    signature = [inspect.Parameter("context", keyword, annotation=typer.Context)]
    for each in parameters:
        annotation, default = _typer_parameter(each)
        name = each.name + suffix
        signature.append(inspect.Parameter(name, keyword, default=default, annotation=annotation))
    function.__signature__ = inspect.Signature(signature)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in signature}
    return function


def _typer_parameter(each: Argument[Any] | Option[Any]) -> tuple[Any, Any]:
    if isinstance(each, Argument):
        return list[str] if each.many else str, typer.Argument(None, metavar=each.metavar)
    flags = [each.flag, *filter(None, [each.short])]
    if each.metavar is None:
        return bool, typer.Option(False, *flags, help=each.help)
    completions = (lambda: list(each.choices)) if each.choices else None
    option = typer.Option(
        None, *flags, help=each.help, metavar=each.metavar, autocompletion=completions
    )
    return list[str] if each.repeatable else str, option


def _write_examples(formatter: Any, examples: Sequence[str]) -> None:
    with formatter.section("Examples"):
        for example in examples:
            formatter.write(f"  {example}\n")


def _short(command: Command, flags: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    by_flag = {each.flag: each for each in command.options}
    options = [*(by_flag[flag] for flag in flags), _HELP_ALL]
    return {"Everyday options": [(each.usage, each.full_help) for each in options]}


def _command_class(command: Command) -> type[TyperCommand]:
    everyday = overview.EVERYDAY_OPTIONS.get(command.name, "").split()

    class WithExamples(TyperCommand):
        allow_interspersed_args = not command.ends_options

        def format_help(self, ctx: Any, formatter: Any) -> None:
            summary, *details = command.paragraphs
            formatter.write_usage(ctx.command_path, command.usage)
            formatter.write_paragraph()
            formatter.write_text(summary)
            _write_examples(formatter, command.examples)
            for paragraph in details:
                formatter.write_paragraph()
                formatter.write_text(paragraph.replace("-", _UNBREAKABLE))
            is_short = everyday and not ctx.meta.get(_HELP_ALL.name)
            for heading, rows in (
                _short(command, everyday) if is_short else command.sections()
            ).items():
                with formatter.section(heading):
                    whole = [(term, text.replace("-", _UNBREAKABLE)) for term, text in rows]
                    formatter.write_dl(whole, col_max=24)
            formatter.buffer = [text.replace(_UNBREAKABLE, "-") for text in formatter.buffer]

    return WithExamples


class _Suggesting(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        word = args[0]
        if word in self.commands or word.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        known = [name for name, each in self.commands.items() if not each.hidden]
        for family, each in self.commands.items():
            known += [f"{family} {name}" for name in getattr(each, "commands", ())]
        like = commands_like(word, known, in_family=ctx.parent is not None)
        guess = f"did you mean {' or '.join(like)}? See" if like else "see"
        raise InvalidInput(
            f"no such command {quoted(word)}", remedy=f"{guess} {ctx.command_path} --help"
        )


def _root_class(chapters: Mapping[str, Sequence[Command]]) -> type[TyperGroup]:
    class InChapters(_Suggesting):
        def format_help_text(self, ctx: Any, formatter: Any) -> None:
            formatter.write_paragraph()
            formatter.write_text(overview.SUMMARY)
            with formatter.section(overview.CHOICE_HEADING):
                formatter.write_dl(list(overview.CHOICE.items()))
            _write_examples(formatter, overview.EXAMPLES)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            for heading, commands in chapters.items():
                summaries = {each.name.split()[0]: each.paragraphs[0] for each in commands}
                with formatter.section(heading):
                    formatter.write_dl(
                        [(n, overview.FAMILIES.get(n, s)) for n, s in summaries.items()]
                    )
            formatter.write_paragraph()
            formatter.write_text("See reliq COMMAND --help, or man reliq.")

    return InChapters
