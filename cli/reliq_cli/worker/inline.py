"""Inline runs: attempts and policy requests that another command makes without a worker."""

import os
import signal
from collections.abc import Sequence

from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.output.streams import say
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.loop import Worker
from reliq_cli.worker.plan import DRAIN, Plan
from reliq_cli.worker.policy_client import POLICY_REQUESTS_AT_ONCE, PolicyClient
from reliq_cli.worker.shutdown import Shutdown
from reliq_store.model.errors import ReliqError
from reliq_store.model.states import READY, RUNNING
from reliq_store.model.text import plural
from reliq_store.policy.effective import Policy
from reliq_store.queue import policy_requests
from reliq_store.reports import inspection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import batches
from reliq_store.storage.waiter import Waiter


def run_inline(
    database: Database, ids: Sequence[int], plan: Plan | None = None, log: WorkerLog | None = None
) -> bool:
    """One attempt at each message. True if all of them succeeded."""
    plan, log = plan or Plan(), log or WorkerLog()
    log.progress.total = len(ids)
    plan, shutdown = plan._replace(mode=DRAIN), plan.shutdown()
    left = []
    for batch in batches(ids):
        _attempt_each(database, batch, plan, log, shutdown)
        left += database.read(inspection.not_succeeded, batch)
    if left:
        more = f" (and {plural(len(left) - 1, 'other')})" if len(left) > 1 else ""
        say(f"message {left[0][0]}{more} has not succeeded: {left[0][1]}")
    return not left


def _attempt_each(
    database: Database, ids: list[int], plan: Plan, log: WorkerLog, shutdown: Shutdown
) -> None:
    """Also waits for those that another worker claimed first."""
    first = latest = database.read(inspection.whereabouts, ids)
    with Waiter(database, None) as waiter:
        while shutdown.is_claiming:
            untried = [i for i in latest if latest[i].attempts == first[i].attempts]
            Worker(database, plan._replace(only=untried), log, shutdown).run()
            if signal.SIGINT in shutdown.signals:
                raise KeyboardInterrupt
            previous, latest = latest, database.read(inspection.whereabouts, ids)
            states = {each.state for each in latest.values()}
            if RUNNING in states and shutdown.is_claiming:
                waiter.pause()
            elif READY not in states or latest == previous:
                return


def ask_about(database: Database, ids: Sequence[int]) -> None:
    """Asks the policy services of these failed messages, unless a worker already is."""

    def can_ask(policy: Policy) -> bool:
        needs_secrets = policy.policy and policy.policy.is_url
        return not needs_secrets or all(name in os.environ for name in policy.secret_variables())

    def take() -> list[policy_requests.PolicyRequest]:
        return database.write(policy_requests.take, [], ids, POLICY_REQUESTS_AT_ONCE, can_ask)

    try:
        with Guardian() as guardian:
            pool = HandlerPool(guardian, database.location, POLICY_REQUESTS_AT_ONCE)
            client = PolicyClient(pool)
            while taken := take():
                for request in taken:
                    client.ask(request)
                while client.asking:
                    pool.wait(client.next_deadline())
                    client.collect()
                    while client.answers:
                        database.write(policy_requests.answer, *client.answers.pop())
            pool.close()
    except (ReliqError, OSError) as trouble:
        # The failure itself is recorded, so the command that recorded it has not failed.
        say(f"the plain policy will decide, as the policy service's answer was lost: {trouble}")
