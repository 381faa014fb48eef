"""A report: the console's pages, as one file with no script."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files

from markupsafe import Markup

from reliq_cli.console import rendering
from reliq_cli.console.queries import Query
from reliq_cli.console.views import jobs, message, messages, overview
from reliq_store.model.dates import to_datetime
from reliq_store.model.errors import NotFound
from reliq_store.model.secrets import HIDDEN
from reliq_store.model.selectors import Moment, Selector
from reliq_store.model.states import DEAD, DONE
from reliq_store.policy.hiding import Hiding
from reliq_store.reports import browsing, selection
from reliq_store.storage.database import Database

_MOST_LISTED = 1000
_MOST_IN_FULL = 100
_MOST_JOBS = 20


def render(database: Database, selector: Selector, reliq: str, *, with_bodies: bool) -> bytes:
    database.read(selection.require_all, selector.ids)
    summary = overview.read(database, overview.new_activity(), selector.queues)
    listed = messages.read(
        database, selector, most=_MOST_LISTED, seconds=None, with_bodies=with_bodies
    )
    in_full = {}
    for message_id in _most_telling(database, selector, summary, listed):
        with suppress(NotFound):  # It was pruned meanwhile.
            in_full[message_id] = message.read(
                database, message_id, reliq, for_report=True, with_body=with_bodies
            )
    every_job = database.read(jobs.matching, ())
    if selector.queues:
        schedules = {schedule.name for schedule in summary.status.schedules}
        every_job = [job for job in every_job if job.schedule and job.name in schedules]
    hiding = messages.hiding_for(with_bodies=with_bodies)
    charted = [database.read(jobs.named, job.name, hiding) for job in every_job[:_MOST_JOBS]]
    style = files("reliq_cli.console").joinpath("static", "console.css").read_text("utf-8")
    return rendering.render(
        "report.html",
        overview=summary,
        messages=listed,
        in_full=in_full.values(),
        jobs=database.read(jobs.with_totals, every_job[:_MOST_IN_FULL]),
        total_jobs=len(every_job),
        charted=charted,
        selection=list(_described(selector, summary.now, with_bodies=with_bodies)),
        with_bodies=with_bodies,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        links=rendering.Anchors(in_full, [detail.job.name for detail in charted]),
        query=Query(),
        reliq=reliq,
        store=database.backend.name,
        can_act=False,
        is_report=True,
        log_lines=40,
        now=summary.now,
    )


def _described(selector: Selector, now: int, *, with_bodies: bool) -> Iterator[str]:
    """Each condition, so that whoever gets the file knows what it leaves out."""
    given = selector._asdict() | {
        "headers": tuple(f"{k}={Hiding().variable(k, v)}" for k, v in selector.headers),
        "body_grep": selector.body_grep and (selector.body_grep if with_bodies else HIDDEN),
    }
    for name, value in given.items():
        if isinstance(value, Moment):
            value = f"{to_datetime(value.resolve(now)).astimezone():%Y-%m-%d %H:%M %Z}"
        if value:
            text = ", ".join(map(str, value)) if isinstance(value, tuple) else value
            yield f"{name.replace('_', '-')} {text}"


def _most_telling(
    database: Database, selector: Selector, summary: overview.Overview, listed: messages.Messages
) -> list[int]:
    """Those that the overview points to, then the dead, then all else that is not done."""
    named = [question.id for question in summary.status.questions[:_MOST_IN_FULL]]
    named += [error.example_id for fault in summary.deaths for error in fault.errors]
    named = [n for n in named if not selector.ids or n in selector.ids]
    rest = sorted(listed.matches, key=lambda m: (m.state != DEAD, m.state == DONE))
    chosen = database.read(browsing.among, selector, named) + rest
    return list(dict.fromkeys(match.id for match in chosen))[:_MOST_IN_FULL]
