"""Whether notices are being sent, and could be from here."""

import os
from collections.abc import Iterator

from reliq_store import lazy
from reliq_store.model.findings import OK, WARNING, Finding
from reliq_store.model.rows import NOTICES
from reliq_store.model.stderr import last_error_line
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND
from reliq_store.policy import destinations
from reliq_store.queue import history
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot

with lazy.imports():
    from reliq_store.features.alerts import notices

_PATIENCE = 120 * SECOND  # Cron starts a worker each minute.


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    urls = urls_in_use(view)
    troubles = [*_unsent(view, reliq), *_lacks(urls)]
    yield from (Finding(WARNING, "notices", summary, remedy) for summary, remedy in troubles)
    if urls and not troubles:
        yield Finding(OK, "notices", f"{plural(len(urls), 'URL')} set, and nothing is unsent")


def urls_in_use(view: Snapshot) -> set[str]:
    names = [DEFAULTS, *(queue.name for queue in view.all_queues())]
    policies = [view.queue_policy(name) for name in names]
    to_queues = "SELECT queue, options FROM reliq_schedules WHERE queue IS NOT NULL"
    policies += [view.queue_policy(*each) for each in view.sql.rows(to_queues)]
    return {url for policy in policies for url in policy.notify}


def variables_of(urls: set[str]) -> list[str]:
    prefix = destinations.FROM_VARIABLE
    return sorted(url.removeprefix(prefix) for url in urls if url.startswith(prefix))


def _unsent(view: Snapshot, reliq: str) -> Iterator[tuple[str, str]]:
    unsent, show = notices.unsent(view), f"{reliq} list -q {NOTICES} shows the notices"
    if failed := [message for message in unsent if message.failures]:
        why = last_error_line(history.last_stderr(view, failed[-1])) or failed[-1].fault
        yield (
            f"{plural(len(failed), 'notice')} could not be sent: {why}",
            f"{reliq} notify test tries each URL; {show}",
        )
    elif waiting := [m for m in unsent if view.now - m.queued_at > _PATIENCE]:
        yield (
            f"nothing has tried to send {plural(len(waiting), 'notice')}",
            f"keep a worker running, as {reliq} service install does; {show}",
        )


def _lacks(urls: set[str]) -> Iterator[tuple[str, str]]:
    if urls and not destinations.can_send():
        yield "--notify is set, but this reliq lacks the extra notify", destinations.INSTALL
    for name in variables_of(urls):
        if not os.environ.get(name):
            yield f"--notify needs {name}, which is not set here", "set it for every worker"
