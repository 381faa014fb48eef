"""`notify`."""

import shlex

from reliq_cli.arguments.declarations import Call, command, option
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output.streams import complain, say
from reliq_cli.worker import telling
from reliq_store.features.alerts import events, notices
from reliq_store.model.errors import NotFound
from reliq_store.model.rows import NOTICES
from reliq_store.model.secrets import host_of
from reliq_store.model.text import check_queue, quoted
from reliq_store.queue import queues
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot, UnitOfWork


class NotifyTestCall(Call):
    queue = option(
        "--queue", "QUEUE", "Try that queue's URLs, and not the defaults'.", check_queue, short="-q"
    )


@command("notify test", examples=["reliq notify test", "reliq notify test -q schedule/backup"])
def test(call: NotifyTestCall) -> int:
    """Send a notice to each --notify URL now.

    Exit 1, with the cause, if any fails, and 3 if none is set. A test is never retried. A URL of
    the form env:NAME is taken from this shell, so check that the workers have it too.

    A retry or a map sends a notice only if the call itself has --notify or --label.
    """
    queue = call.queue or DEFAULTS
    with open_store(call, writes=True, silent=True) as database:
        if call.queue:
            database.read(queues.require, queue)
        urls = list(dict.fromkeys(database.read(Snapshot.queue_policy, queue).notify))
        if not urls:
            remedy = f"{command_prefix(call)} defaults set --notify URL; -q tries a queue's"
            if other := database.read(_first_with_urls):
                remedy = f"try {command_prefix(call)} notify test -q {shlex.quote(other)}"
            whose = f"the queue {quoted(queue)}" if call.queue else "the defaults"
            raise NotFound(f"no --notify URL is set for {whose}", remedy=remedy)
        ids: list[int] = []

        def post(change: UnitOfWork) -> list[int]:
            ids[:] = notices.post(change, queue, urls, events.of_test(change, queue))
            return ids

        try:
            causes = telling.send(database, post)
        finally:
            database.write(notices.discard, ids)
    has_failed = False
    for url, message_id in zip(urls, ids, strict=True):
        untried = f"{host_of(url)}: the queue {NOTICES} is paused or busy"
        if cause := causes.get(message_id, untried):
            complain(f"not sent to {cause}")
            has_failed = True
        else:
            say(f"sent to {host_of(url)}")
    return int(has_failed)


def _first_with_urls(view: Snapshot) -> str | None:
    return next((q.name for q in queues.listed(view) if view.queue_policy(q.name).notify), None)
