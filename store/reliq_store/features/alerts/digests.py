"""Deaths in a queue: a URL is told of the first at once, and of the rest in digests."""

import shlex
from collections.abc import Sequence

from reliq_store.features.alerts import notices, tallies, wording
from reliq_store.features.alerts.tallies import Tally
from reliq_store.features.alerts.wording import Notice
from reliq_store.model.rows import DIGESTS_IN_USE, MessageRow
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot, UnitOfWork

PERIOD = 600 * SECOND
_PER_COMMIT = 100
_ROW = "WHERE queue = ? AND url = ?"


def note_deaths(change: UnitOfWork, dead: Sequence[MessageRow]) -> None:
    alike: dict[tuple[str, str | None, bool], list[MessageRow]] = {}
    for message in dead:
        alike.setdefault((message.queue, message.options, not message.command), []).append(message)
    by_row: dict[tuple[str, str], list[MessageRow]] = {}
    for (queue, _, _), messages in alike.items():
        for url in set(change.policy(messages[0]).notify):
            by_row.setdefault((queue, url), []).extend(messages)
    for queue, url in sorted(by_row):
        _note(change, queue, url, by_row[queue, url])


def _note(change: UnitOfWork, queue: str, url: str, dead: list[MessageRow]) -> None:
    count = f"UPDATE reliq_digests SET unread = unread + ? {_ROW} AND unread IS NOT NULL"
    if change.sql.run(count, (len(dead), queue, url)):
        return
    change.sql.lock([f"digest {queue}"])
    query = f"SELECT deaths FROM reliq_digests {_ROW} FOR UPDATE"
    found = change.sql.rows(query, (queue, url))
    tally = Tally.from_json(found[0][0] if found else None)
    tally.add(change, dead)
    if found:
        unread = 0 if tally.count >= tallies.MOST_READ else None
        query = f"UPDATE reliq_digests SET deaths = ?, unread = coalesce(unread, ?) {_ROW}"
        change.sql.run(query, (tally.to_json(), unread, queue, url))
        return
    change.begin_use(DIGESTS_IN_USE)
    row = (queue, url, change.now + PERIOD)
    change.sql.insert("reliq_digests", ("queue", "url", "due_at"), [row])
    notice = _of_several(change, queue, tally, "message") if dead[1:] else _of_one(change, dead[0])
    notices.post(change, queue, [url], notice)


def post_due(change: UnitOfWork) -> list[MessageRow] | None:
    """After a period with no death, the next is told of at once."""
    due = change.sql.rows(
        f"""SELECT queue, url, deaths, unread FROM reliq_digests WHERE due_at <= ?
            ORDER BY due_at LIMIT {_PER_COMMIT} FOR UPDATE SKIP LOCKED""",
        (change.now,),
    )
    for queue, url, deaths, unread in due:
        if deaths is None:
            change.sql.run(f"DELETE FROM reliq_digests {_ROW}", (queue, url))
            continue
        query = f"UPDATE reliq_digests SET due_at = ?, deaths = NULL, unread = NULL {_ROW}"
        change.sql.run(query, (change.now + PERIOD, queue, url))
        tally = _tally(deaths, unread)
        notices.post(change, queue, [url], _of_several(change, queue, tally, "more message"))
    return [] if due else None


def redirect(change: UnitOfWork, level: str, lost: Sequence[str], added: Sequence[str]) -> None:
    """A queue or the defaults have replaced URLs. The new ones get the digests of the old now."""
    tallies_of: dict[str, list[Tally]] = {}
    for url in lost:
        query = "SELECT queue, deaths, unread FROM reliq_digests WHERE url = ? FOR UPDATE"
        for queue, deaths, unread in change.sql.rows(query, (url,)):
            urls = change.queue_policy(queue).notify
            if level in (queue, DEFAULTS) and url not in urls and added[0] in urls:
                change.sql.run(f"DELETE FROM reliq_digests {_ROW}", (queue, url))
                tallies_of.setdefault(queue, []).append(_tally(deaths, unread))
    for queue, each in tallies_of.items():
        if (tally := max(each, key=lambda tally: tally.count)).count:
            notices.post(change, queue, added, _of_several(change, queue, tally, "more message"))


def _tally(deaths: str | None, unread: int | None) -> Tally:
    tally = Tally.from_json(deaths)
    tally.count += unread or 0
    return tally


def _of_one(view: Snapshot, message: MessageRow) -> Notice:
    host, output = wording.host_of(message), wording.output_of(view, message)
    program = wording.program_of(message)
    job = view.policy(message).label or program
    what = wording.name(job) if job else f"Message {message.id}"
    return wording.compose(
        "failure",
        f"{what} died in {wording.name(message.queue)} on {host}: {message.fault}",
        [
            ("Error", wording.error_of(message, output)),
            ("Host", host),
            ("Program", program),
            ("Attempts", str(message.attempts)),
            ("Later deaths", "come in a digest, every 10 minutes"),
        ],
        [("Look", wording.command(view, f"inspect {message.id}"))],
        output,
        wording.changes_of(view, message),
    )


def _of_several(view: Snapshot, queue: str, tally: Tally, noun: str) -> Notice:
    look = f"list --queue={shlex.quote(queue)} --state dead --count-by error"
    return wording.compose(
        "failure",
        f"{plural(tally.count, noun)} died in {wording.name(queue)} on {tally.host}",
        tally.facts(),
        [("Look", wording.command(view, look))],
        tally.output(),
    )
