"""The templates, and the one place where a value becomes markup."""

import glob
import hashlib
import shlex
from collections.abc import Container
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reliq_cli.console import charts, colours
from reliq_cli.console.queries import FILTERS, Query
from reliq_cli.output import reports, safety
from reliq_store.model.dates import to_datetime
from reliq_store.model.findings import as_argument
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND, roughly

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"))


class Links:
    """Where things are in the console."""

    def to(self, path: str, query: Query | None = None, **fields: object) -> str | None:
        return (query or Query()).but(**fields).at(path)

    def message(self, message_id: int) -> str | None:
        return f"/messages/{message_id}"

    def job(self, name: str) -> str | None:
        return self.to("/job", name=name)


class Anchors(Links):
    """Where things are in a report. What it lacks has no link."""

    def __init__(self, messages: Container[int], jobs: list[str]) -> None:
        self._messages, self._jobs = messages, jobs

    def to(self, path: str, query: Query | None = None, **fields: object) -> str | None:
        return None

    def message(self, message_id: int) -> str | None:
        return f"#message-{message_id}" if message_id in self._messages else None

    def job(self, name: str) -> str | None:
        return f"#job-{self._jobs.index(name)}" if name in self._jobs else None


def _visible(value: object) -> object:
    """Before it is escaped. A control character could hide text, or reverse it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\t".join(map(safety.one_line, value.split("\t")))
    return "" if value is None else value


def _local(moment: int | datetime) -> datetime:
    return (to_datetime(moment) if isinstance(moment, int) else moment).astimezone()


def _coarse(seconds: float) -> str:
    """In one unit, so that a page that is left open seldom changes."""
    return next((f"{seconds // size:.0f}{unit}" for size, unit in _UNITS if seconds >= size), "<1m")


def _span(start: int | datetime, end: int | datetime) -> str:
    return _coarse(abs((_local(end) - _local(start)).total_seconds()))


def _key(parts: object) -> str:
    """An element's id, by which a refresh knows it again."""
    return "k" + hashlib.blake2s(ascii(parts).encode(), digest_size=8).hexdigest()


def _relative(moment: int | datetime, now: int) -> str:
    span = _span(moment, now)
    if _local(moment) > _local(now):
        return f"in {span}"
    return "just now" if span == "<1m" else f"{span} ago"


_ENVIRONMENT = Environment(
    loader=PackageLoader("reliq_cli.console"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "argument": as_argument,
    "coarse": _coarse,
    "exactly": glob.escape,
    "key": _key,
    "lines": colours.lines,
    "local": _local,
    "number": "{:,}".format,
    "plural": plural,
    "relative": _relative,
    "seconds": roughly,
    "sentence": lambda text: f"{text[:1].upper()}{text[1:]}{'' if text.endswith('?') else '.'}",
    "shell": shlex.join,
    "size": reports.size,
    "span": _span,
    "split": str.split,
    "text_lines": safety.lines,
    "took": lambda micros: roughly(micros / SECOND),
}
_ENVIRONMENT.globals |= {"charts": charts, "FILTERS": FILTERS, "NO_QUERY": Query()}


def render(template: str, **values: Any) -> bytes:
    return _ENVIRONMENT.get_template(template).render(values).encode(errors="backslashreplace")


def compile_all() -> None:
    """For a process that runs for long, and so may have another release installed over it."""
    for name in _ENVIRONMENT.list_templates():
        _ENVIRONMENT.get_template(name)
