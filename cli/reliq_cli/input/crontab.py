"""A crontab, read as Debian's cron reads it, with cronie's additions. Nothing in it is run."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import pairwise
from posixpath import basename, splitext
from typing import Literal

from reliq_cli.input.decoding import refusal
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import this_host
from reliq_store.model.text import quoted, to_json
from reliq_store.policy import cron
from reliq_store.policy.recurrence import check_when

MOST_BYTES = 1 << 20
MOST_LINES = 10_000
MOST_VARIABLES = 1000

Reason = Literal["reboot", "other-user", "mail", "worker", "invalid"]

_DEFAULTS = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
_SETTING = re.compile(r"""("[^"=]+"|'[^'=]+'|[^ \t="'][^ \t=]*)[ \t]*=[ \t]*(.*)""")
# cronsim also reads `L`, `5#2` and `5/10`, which cron doesn't.
_VALUE = "(?:[0-9]+|[A-Za-z]{3})"
_TERM = rf"(?:(?:\*|{_VALUE}-{_VALUE})(?:/[0-9]+)?|{_VALUE})"
_FIELD = re.compile(f"{_TERM}(?:,{_TERM})*")
_RANDOM = re.compile(rf"(?<![^,])({_VALUE})?~({_VALUE})?(?:/([0-9]+))?(?![^,])")
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_NAMES = (
    "",
    "",
    "",
    "jan feb mar apr may jun jul aug sep oct nov dec",
    "sun mon tue wed thu fri sat",
)
# They only say when to send mail, and whether to log.
_OPTIONS = re.compile(r"^(?:-[nq]+(?:[ \t]+|$))+")
_COMMAND_AND_INPUT = re.compile(r"((?:\\.?|[^\\%])*+)%?(.*)")
_WORKER = re.compile(
    r"""(?<![\w.-])reliq(?:_cli)?["']?(?:\s+-\S+(?:\s+[^-\s]\S*)?){0,4}\s+worker(?![\w.-])"""
)
# Enough of the shell's syntax to name a job and to warn: operators, and words with their quotes.
_TOKEN = re.compile(
    r"""&&|\|[|&]?|[0-9]?[<>]+&?|&>+|[;&()]|(?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[^\s;&|()<>])++"""
)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "(": ")", "$(": ")", "${": "}"}
_SEPARATORS = {"&&", "||", "|", "|&", ";", "&"}
# Commands that only prepare for the job (`-e` is inline code), and words before its program.
_GUARD = re.compile(r"-e|\[+|\.|cd|command|export|set|sleep|source|test|umask")
_PREFIX = re.compile(
    r"[-0-9{}!].*|\w+=.*|.*\.lock|if|then|elif|else|fi|exec|env|nice|ionice|nohup|flock|timeout"
    r"|sudo|chronic|(?:ba)?sh|perl|php|python[0-9.]*"
)


@dataclass(frozen=True)
class Job:
    """A timed line. Cron runs it as `shell -c command`, with `stdin` as its input."""

    line: int
    name: str
    when: str
    # None without CRON_TZ, where cron uses the host's zone.
    zone: str | None
    user: str
    command: str
    stdin: str
    variables: Mapping[str, str]
    warnings: tuple[str, ...]

    @property
    def shell(self) -> str:
        return _shell(self.variables)

    def environment(self, home: str, host: Mapping[str, str]) -> dict[str, str]:
        """All that cron gives the job, with the user's `home` and the variables of the `host`."""
        own = {"SHELL": _DEFAULTS["SHELL"], "HOME": home}
        return {**_DEFAULTS, **host, **own, **self.variables, "LOGNAME": self.user}

    def folder(self, home: str) -> str:
        return self.variables.get("HOME") or home


@dataclass(frozen=True)
class LeftLine:
    """A line that doesn't become a schedule."""

    line: int
    text: str
    reason: Reason
    why: str


@dataclass(frozen=True)
class Crontab:
    jobs: tuple[Job, ...]
    left: tuple[LeftLine, ...]


class _Leave(Exception):
    def __init__(self, reason: Reason, why: str) -> None:
        super().__init__(why)
        self.reason = reason


def read_crontab(content: bytes, user: str, *, system: bool = False) -> Crontab:
    """The jobs of `user`. A `system` crontab names a user on each line."""
    jobs: list[Job] = []
    left: list[LeftLine] = []
    variables: dict[str, str] = {}
    for number, text in _active_lines(content):
        try:
            if setting := _SETTING.fullmatch(text):
                name, value = map(_unquote, setting.groups())
                variables = {**variables, name: value}
                if name == "MAILTO":
                    raise _Leave(
                        "mail", "to be mailed failures, use reliq defaults set --notify URL"
                    )
            else:
                jobs.append(_read_job(number, text, variables, user, system))
        except _Leave as leave:
            left.append(LeftLine(number, text, leave.reason, str(leave)))
        except InvalidInput as error:
            left.append(LeftLine(number, text, "invalid", str(error)))
        if len(variables) > MOST_VARIABLES:
            raise refusal(number, f"the crontab sets more than {MOST_VARIABLES:,} variables")
    return Crontab(tuple(_number_duplicates(jobs)), tuple(left))


def _active_lines(content: bytes) -> Iterator[tuple[int, str]]:
    if len(content) > MOST_BYTES:
        raise InvalidInput("the crontab is larger than 1 MiB", remedy="import it in parts")
    # Cron passes bytes on as they are, so what isn't UTF-8 is kept.
    lines = content.decode("utf-8-sig", "surrogateescape").removesuffix("\n").split("\n")
    if len(lines) > MOST_LINES:
        raise InvalidInput(
            f"the crontab has more than {MOST_LINES:,} lines", remedy="import it in parts"
        )
    for number, line in enumerate(lines, 1):
        text = line.rstrip("\r").lstrip(" \t")
        if "\0" in text:
            raise refusal(number, "it has a NUL; save the crontab as UTF-8")
        if "\r" in text:
            raise refusal(number, "it has a carriage return inside; end lines with LF or CRLF")
        if text and not text.startswith("#"):
            yield number, text


def _unquote(text: str) -> str:
    text = text.rstrip(" \t")
    if not text.startswith(("'", '"')):
        return text
    inside, closed, rest = text[1:].partition(text[0])
    if not closed or rest:
        raise InvalidInput("a value that starts with a quote must end at the matching quote")
    return inside


def _read_job(number: int, text: str, variables: Mapping[str, str], user: str, system: bool) -> Job:
    text = text.removeprefix("-")  # With it, cronie doesn't log the job.
    fields, rest = _take_words(text, 1 if text.startswith("@") else len(cron.FIELDS))
    if fields == ["@reboot"]:
        raise _Leave("reboot", "@reboot is not a time; leave it to cron, or use a service")
    seed = int.from_bytes(sha256(to_json([this_host(), *text.split()]).encode()).digest()[:8])
    when = _check_fields(fields, seed)
    owners, rest = _take_words(rest, 1) if system else ([user], rest)
    command, stdin = _split_input(_OPTIONS.sub("", rest))
    if not command:
        raise InvalidInput(f"it has no command after the {'user' if system else 'time'}")
    if owners != [user]:
        raise _Leave("other-user", f"it runs as {quoted(owners[0])}; import it as that user")
    if _WORKER.search(command):
        raise _Leave("worker", "it starts reliq's worker, which fires the schedules; keep it")
    if command.startswith("-"):
        raise InvalidInput(f"reliq can't follow cron's option {quoted(command.split()[0])}")
    if stdin and _is_left_open(command):
        raise InvalidInput(
            "cron ends the command at a '%' inside quotes or brackets, so it can never run",
            remedy=r"write \%",
        )
    zone = variables.get("CRON_TZ") or None
    if zone and not cron.is_known_zone(zone):
        raise InvalidInput(f"CRON_TZ {quoted(zone[:100])} is not a time zone, such as Europe/Paris")
    tokens = list(_tokens(command))
    # Only the line itself counts, so that editing other lines never renames a job.
    digest = sha256(to_json([" ".join(fields), user, command, stdin]).encode()).hexdigest()
    name = f"{_program(tokens)}-{digest[:8]}"
    warnings = tuple(_warnings(when, tokens, _shell(variables)))
    return Job(number, name, when, zone, user, command, stdin, variables, warnings)


def _take_words(text: str, count: int) -> tuple[list[str], str]:
    words = re.split("[ \t]+", text, maxsplit=count)
    return words[:count], "".join(words[count:])


def _check_fields(fields: list[str], seed: int) -> str:
    if fields[0].startswith("@"):
        return check_when(fields[0])
    chosen = []
    for place, ((name, allowed), field) in enumerate(
        zip(cron.FIELDS.items(), fields, strict=False)
    ):
        chosen.append(_RANDOM.sub(partial(_choose, place, seed >> 8 * place), field))
        if not _FIELD.fullmatch(chosen[-1]):
            raise InvalidInput(f"bad {name} {quoted(field)}", remedy=f"use {allowed}")
    return check_when(" ".join(chosen))


def _choose(place: int, seed: int, term: re.Match[str]) -> str:
    """What cronie might pick for `A~B` or `A~B/STEP`. A bad term is returned as it is."""
    first, last = _RANGES[place]
    names = {name: first + n for n, name in enumerate(_NAMES[place].split())}
    try:
        low, high = (
            default if not text else names[text.lower()] if text.isalpha() else int(text)
            for text, default in ((term[1], first), (term[2], last))
        )
        choices = range(low, high + 1)[: int(term[3] or 60)]
        value = choices[seed % len(choices)]
    except (KeyError, ValueError, ArithmeticError):
        return term[0]
    if low < first or high > last + (place == 4):  # Sunday is also 7.
        return term[0]
    return f"{value}-{high}/{term[3]}" if term[3] else str(value)


def _is_left_open(command: str) -> bool:
    """Whether the shell would meet its end inside quotes or brackets."""
    closers = [""]
    for token in re.findall(r"\\.|\$[({]|\s#|.", command):
        inside = closers[-1]
        if token == inside or (inside == "'" and token.endswith("'")):
            closers.pop()
        elif token[1:] == "#" and not inside:
            break
        elif inside != "'" and token in _CLOSERS and (inside != '"' or token[0] in "$`"):
            closers.append(_CLOSERS[token])
    return len(closers) > 1


def _split_input(text: str) -> tuple[str, str]:
    """The first `%` ends the command and the others end lines of input, unless escaped."""
    parts = _COMMAND_AND_INPUT.fullmatch(text)
    assert parts
    command = re.sub(r"\\([\\%])", r"\1", parts[1])
    stdin = re.sub(
        r"\\.|%", lambda found: {"%": "\n", r"\%": "%"}.get(found[0], found[0]), parts[2]
    )
    trimmed = command.rstrip(" \t")
    return (
        command if trimmed.endswith("\\") else trimmed,
        stdin and stdin.removesuffix("\n") + "\n",
    )


def _shell(variables: Mapping[str, str]) -> str:
    return variables.get("SHELL") or _DEFAULTS["SHELL"]


def _tokens(command: str) -> Iterator[str]:
    for token in _TOKEN.findall(command):
        if token.startswith("#"):
            return
        yield token


def _program(tokens: list[str]) -> str:
    """The word that best says what a command does. Notices show it, so it is never an argument."""
    skipping = awaits_lock = False
    for before, token in pairwise(["", *tokens]):
        text = token.strip("'\"")
        word = basename(text)
        if token in _SEPARATORS:
            skipping = awaits_lock = False
        elif _GUARD.fullmatch(word) or token.lstrip("&012").startswith(("<", ">")):
            skipping = True
        elif skipping:
            continue
        elif text != token and re.fullmatch("-[a-z]*c|--command", before):
            return _program(list(_tokens(token[1:-1])))
        elif awaits_lock and not re.match("[-0-9]", token):
            awaits_lock = False
        elif _PREFIX.fullmatch(word) or _PREFIX.fullmatch(token):
            awaits_lock |= word == "flock"
        elif parts := re.findall("[a-z0-9_]+", splitext(word)[0].lower()):
            return "-".join(parts)[:24].rstrip("-")
    return "job"


def _warnings(when: str, tokens: list[str], shell: str) -> Iterator[str]:
    if (weekdays := when.split()[-1]) != cron.sunday_last(weekdays):
        yield f"reliq runs it on each day of {quoted(weekdays)}, which Debian's cron takes for none"
    if "&" in tokens and "wait" not in tokens:
        yield "'&' leaves work in the background, where its outcome is not seen; remove it, or wait"
    if basename(shell) in ("sh", "dash") and any(token.startswith("&>") for token in tokens):
        yield f"{basename(shell)} may read '&>' as '&' and then '>'; write '>FILE 2>&1'"
    if any(basename(token) == "nohup" for token in tokens):
        yield "nohup does not let a process outlive its run; remove it"


def _number_duplicates(jobs: list[Job]) -> Iterator[Job]:
    seen: Counter[str] = Counter()
    for job in jobs:
        seen[job.name] += 1
        yield job if seen[job.name] == 1 else replace(job, name=f"{job.name}.{seen[job.name]}")
