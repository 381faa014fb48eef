"""Whether notices are being sent, and could be from here."""

import os
from collections.abc import Iterator

from reliq_store.model import limits
from reliq_store.model.findings import OK, WARNING, Finding
from reliq_store.model.rows import NOTICES
from reliq_store.model.stderr import last_error_line
from reliq_store.model.text import plural
from reliq_store.policy import destinations
from reliq_store.queue import history
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    names = [DEFAULTS, *(queue.name for queue in view.all_queues())]
    urls = {url for name in names for url in view.queue_policy(name).notify}
    troubles = [*_unsent(view, reliq), *_lacks(urls)]
    yield from (Finding(WARNING, "notices", summary, remedy) for summary, remedy in troubles)
    if urls and not troubles:
        yield Finding(OK, "notices", f"{plural(len(urls), 'URL')} set, and nothing is unsent")


def _unsent(view: Snapshot, reliq: str) -> Iterator[tuple[str, str]]:
    failed = [
        message
        for state in ("'ready' AND blocked = 0", "'running'", "'scheduled'", "'dead'")
        for message in view.messages(
            f"state = {state} AND queue = ? AND failures > 0 LIMIT {limits.BATCH}", (NOTICES,)
        )
    ]
    if failed:
        latest = max(failed, key=lambda message: message.id)
        why = last_error_line(history.last_stderr(view, latest)) or latest.fault
        yield (
            f"{plural(len(failed), 'notice')} could not be sent: {why}",
            f"{reliq} notify test tries each URL; {reliq} list -q {NOTICES} shows the notices",
        )


def _lacks(urls: set[str]) -> Iterator[tuple[str, str]]:
    if urls and not destinations.can_send():
        yield "--notify is set, but this reliq lacks the extra notify", destinations.INSTALL
    for url in sorted(urls):
        name = url.removeprefix(destinations.FROM_VARIABLE)
        if name != url and not os.environ.get(name):
            yield f"--notify needs {name}, which is not set here", "set it for every worker"
