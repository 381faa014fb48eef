"""The status's locks and questions, for people."""

from collections.abc import Iterator
from datetime import datetime

from reliq_cli.output.safety import fit
from reliq_cli.output.spans import Line, advice, detail
from reliq_store.model.text import plural
from reliq_store.model.times import roughly
from reliq_store.reports.status_records import LockUser, Status

_MOST = 10
_MOST_USERS = 3


def questions(status: Status, reliq: str, width: int) -> Iterator[Line]:
    for question in status.questions[:_MOST]:
        label = f"Question {question.id}"
        yield []
        yield [(label, "bold yellow"), (fit(f": {question.text}", width - len(label)), "")]
        facts = f"{_between(question.asked_at, status.at)} ago"
        facts += f"; ends in {_between(status.at, question.ends_at)}" if question.ends_at else ""
        facts += f"; {question.not_by} may not approve" if question.not_by else ""
        yield detail("asked", fit(facts, width - 10))
        yield advice("yes", f"{reliq} approve {question.answer_with}")
        yield advice("no", f"{reliq} reject {question.answer_with}")
    yield from _rest(len(status.questions), "question")


def locks(status: Status, width: int) -> Iterator[Line]:
    for lock in sorted(status.locks, key=lambda each: -len(each.waiters))[:_MOST]:
        yield []
        yield [("Lock ", "bold"), (fit(lock.name, width - 5), "")]
        yield from _users("held", lock.holders, status.at, width)
        yield from _users("waits", lock.waiters, status.at, width)
    yield from _rest(len(status.locks), "lock")


def _users(label: str, users: list[LockUser], now: datetime, width: int) -> Iterator[Line]:
    for user in users[:_MOST_USERS]:
        yield detail(label, fit(f"{_between(user.since, now)}: {user.label}", width - 10))
    if users[_MOST_USERS:]:
        yield detail(label, plural(len(users) - _MOST_USERS, "other"))


def _between(start: datetime, end: datetime) -> str:
    return roughly(max(0, (end - start).total_seconds()))


def _rest(count: int, noun: str) -> Iterator[Line]:
    if count > _MOST:
        yield [(f"{plural(count - _MOST, f'other {noun}')}; --json has them", "dim")]
