"""Bits of a worker's job that other commands do on the spot."""

import os
import signal
from collections.abc import Sequence

from reliq_cli.output.streams import say
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.guardian.job import NEVER
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.loop import DRAIN, Plan, Worker
from reliq_cli.worker.runner import POLICY_REQUESTS_AT_ONCE, Runner
from reliq_store.messages import policy_requests
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.model.states import READY, RUNNING
from reliq_store.model.text import plural
from reliq_store.policy.effective import Policy
from reliq_store.queries import inspection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import batches
from reliq_store.storage.waiter import Waiter


def run_inline(
    database: Database, ids: Sequence[int], plan: Plan | None = None, log: WorkerLog | None = None
) -> bool:
    """One attempt at each message. True if all of them succeeded."""
    plan, log = plan or Plan(), log or WorkerLog()
    log.progress.total = len(ids)
    left, may_go_on = [], True
    for batch in batches(ids):
        may_go_on = may_go_on and _see_attempted(database, batch, plan._replace(mode=DRAIN), log)
        left += database.read(inspection.not_succeeded, batch)
    if left:
        more = f" (and {plural(len(left) - 1, 'other')})" if len(left) > 1 else ""
        say(f"message {left[0][0]}{more} has not succeeded: {left[0][1]}")
    return not left


def _see_attempted(database: Database, ids: list[int], plan: Plan, log: WorkerLog) -> bool:
    """Waits also for those that another worker claimed first. False if a signal stopped it."""
    first = latest = database.read(inspection.whereabouts, ids)
    with Waiter(database, None) as waiter:
        while True:
            untried = [i for i in latest if latest[i].attempts == first[i].attempts]
            worker = Worker(database, plan._replace(only=untried), log)
            worker.run()
            if signal.SIGINT in worker.signals:
                raise KeyboardInterrupt
            if worker.signals:
                return False
            previous, latest = latest, database.read(inspection.whereabouts, ids)
            states = {each.state for each in latest.values()}
            if RUNNING in states:
                waiter.pause()
            elif READY not in states or latest == previous:
                return True


def ask_about(database: Database, ids: Sequence[int]) -> None:
    """Asks the policy services of these failed messages, unless a worker already is."""

    def can_ask(policy: Policy) -> bool:
        needs_secrets = policy.policy and policy.policy.is_url
        return not needs_secrets or all(name in os.environ for name in policy.secret_variables())

    def take() -> list[policy_requests.PolicyRequest]:
        return database.write(policy_requests.take, [], ids, POLICY_REQUESTS_AT_ONCE, can_ask)

    try:
        with Guardian() as guardian:
            runner = Runner(guardian, database.location)
            while taken := take():
                for request in taken:
                    runner.ask(request)
                while runner.asking:
                    runner.wait(NEVER)
                    while runner.answers:
                        database.write(policy_requests.answer, *runner.answers.pop())
            runner.dismiss_hosts()
    except STORE_TROUBLE as trouble:
        # The failure itself is recorded, so the command that recorded it has not failed.
        say(f"the plain policy will decide, as the policy service's answer was lost: {trouble}")
