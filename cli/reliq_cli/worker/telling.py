"""Notices that a call sends itself, as no worker may ever come. One that fails is left for any."""

from collections.abc import Callable, Sequence

from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.output.streams import complain
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.spawning import NEVER
from reliq_cli.worker.runner import Runner
from reliq_store.features.alerts import notices
from reliq_store.model.errors import ReliqError
from reliq_store.model.outcomes import SUCCEEDED, Outcome
from reliq_store.model.secrets import host_of
from reliq_store.model.stderr import last_error_line
from reliq_store.queue.claim import Claim
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

Choose = Callable[[UnitOfWork], list[int]]

_LEASE = 2 * notices.SENDING_SECONDS  # so that it needs no renewal


def send(database: Database, choose: Choose) -> dict[int, str | None]:
    """One attempt at each that can start. Returns, by id, why it failed if it did."""
    holder, causes = Holder(database, _LEASE), dict[int, str | None]()

    def begin(change: UnitOfWork) -> tuple[list[int], list[Claim]]:
        """In one commit, or a worker could take one whose variable only this call has."""
        ids = choose(change)
        return ids, notices.take(change, holder, ids) if ids else []

    with Guardian() as guardian:
        pool = HandlerPool(guardian, database.location, 1)
        ids, claims = database.write(begin)
        while claims:
            runner = Runner(pool, None)
            for claim in claims:
                runner.start([claim], holder.ends)
            runner.collect()
            while runner.running:
                pool.wait(NEVER)
                runner.collect()
            database.write(notices.report, holder, runner.endings)
            urls = {claim.message.id: claim.policy.notify[0] for claim in claims}
            causes |= {m.id: _cause(urls[m.id], outcome) for m, outcome in runner.endings}
            left = [message_id for message_id in ids if message_id not in causes]
            claims = database.write(notices.take, holder, left) if left else []
    return causes


def _cause(url: str, outcome: Outcome) -> str | None:
    if outcome.kind == SUCCEEDED:
        return None
    said, host = last_error_line(outcome.stderr), host_of(url)
    return said if said.startswith(host) else f"{host}: {said or outcome.fault}"


def send_own(database: Database, ids: Sequence[int]) -> None:
    _send_quietly(database, lambda _: list(ids))


def send_untried(database: Database) -> None:
    """Those that this call's commits have posted."""
    _send_quietly(database, notices.untried)


def _send_quietly(database: Database, choose: Choose) -> None:
    """It raises nothing, as a notice never changes a call's status."""
    fate = (
        "it is kept for a worker to retry" if database.location else "there is no store to keep it"
    )
    try:
        for cause in filter(None, send(database, choose).values()):
            complain(f"a notice was not sent to {cause}; {fate}")
    except (ReliqError, OSError) as trouble:
        complain(f"a notice may not have been sent: {trouble}")
