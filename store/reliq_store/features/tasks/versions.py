"""What a task is done at: a version, which has an order, or a revision, which is only equal or not.

Both are recorded as a task's `version`, a revision with a prefix that no version can have.
"""

import re

from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.text import check_name, quoted

_REVISION = "revision:"
_DATE = r"([0-9]{4})-0?([1-9]|1[0-2])-0?([1-9]|[12][0-9]|3[01])"
_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = rf"[vV]?([0-9]+([.,][0-9]+)*)(-{_IDENTIFIERS})?(?:\+{_IDENTIFIERS})?"

_Part = tuple[bool, int, str]


def parse_version(value: object) -> str:
    """The version as it is recorded: numbers joined by dots, and any pre-release."""
    text = str(value) if isinstance(value, str | int) else ""
    if date := re.fullmatch(_DATE, text):
        return ".".join(date.groups())
    found = re.fullmatch(_VERSION, text)
    # Without a dot, what looks like a pre-release is more likely a mistyped date.
    if not found or (found[3] and not found[2]):
        raise InvalidInput(
            f"{quoted(value)} is not a version",
            remedy="write 1, v1.2.10, 2.0.0-rc.1 or 2030-01-31; for a hash, use --revision",
        )
    return found[1].replace(",", ".") + (found[3] or "")


def parse_revision(value: object) -> str:
    """The revision as it is recorded."""
    return _REVISION + check_name(value, "revision")


def parse_recorded(value: object) -> str:
    if isinstance(value, str) and is_revision(value):
        return parse_revision(bare(value))
    return parse_version(value)


def is_revision(recorded: str) -> bool:
    return recorded.startswith(_REVISION)


def kind_of(recorded: str) -> str:
    return "revision" if is_revision(recorded) else "version"


def bare(recorded: str) -> str:
    return recorded.removeprefix(_REVISION)


def describe(recorded: str) -> str:
    return f"{kind_of(recorded)} {bare(recorded)}"


def canonical(recorded: str) -> str:
    """The same text for all that are equal, such as 1 and 01.0."""
    if is_revision(recorded):
        return recorded
    numbers, _, pre_release = _rank(recorded)
    texts = [".".join(text or "0" for *_, text in parts) for parts in (numbers, pre_release)]
    return (texts[0] or "0") + (f"-{texts[1]}" if pre_release else "")


def covers(recorded: str | None, wanted: str) -> bool:
    if recorded is None or is_revision(recorded) or is_revision(wanted):
        return recorded == wanted
    return _rank(recorded) >= _rank(wanted)


def refuse_mixing(task_id: str, recorded: str | None, wanted: str) -> None:
    if recorded is not None and kind_of(recorded) != kind_of(wanted):
        raise Conflict(
            f"task {quoted(task_id)} is done at {describe(recorded)}, which can't be compared "
            f"with a {kind_of(wanted)}",
            remedy=f"give --{kind_of(recorded)}, or reliq task reset it first",
        )


def _rank(version: str) -> tuple[list[_Part], bool, list[_Part]]:
    """A sort key, by SemVer's rules of precedence."""
    release, _, pre_release = version.partition("-")
    numbers = [_part(number) for number in release.split(".")]
    while numbers and numbers[-1] == _part("0"):
        numbers.pop()
    return numbers, not pre_release, [_part(each) for each in pre_release.split(".") if each]


def _part(text: str) -> _Part:
    """Numbers come before words. They are compared as text, as `int` refuses very long ones."""
    digits = text.lstrip("0")
    return (False, len(digits), digits) if text.isdigit() else (True, 0, text)
