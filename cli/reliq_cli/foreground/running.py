"""The one attempt that `run` makes itself, and what it leaves for a worker."""

import signal

from reliq_cli.foreground import kept_input
from reliq_cli.foreground.attempt import Attempt, Foreground, Terms
from reliq_cli.handlers.shell import spawn_for
from reliq_cli.process import spawning
from reliq_cli.process.spawning import Spawn
from reliq_store.features.calls import foreground as calls
from reliq_store.model import outcomes
from reliq_store.model.errors import RolledBack
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import UNKEPT_INPUT, MessageRow
from reliq_store.policy.retry import may_follow
from reliq_store.queue import holders, leases
from reliq_store.queue.claim import Claim
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Commit, Database
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple


class Keeping(NamedTuple):
    success: bool
    failure: bool
    hides_failure: bool  # The call exits 0 if a retry follows.


class Ran(NamedTuple):
    outcome: Outcome
    kept: MessageRow | None
    policy_requests: list[int]
    has_lost_input: bool


def attempt(
    foreground: Foreground, database: Database, holder: Holder, claim: Claim, keeping: Keeping
) -> Ran:
    message, policy = claim.message, claim.policy

    def make_spawn() -> Spawn:
        # Only one pipe keeps the order of the two streams. A reply or a record needs them apart.
        is_read = policy.reply_to or policy.await_ack or keeping.success
        output: spawning.Output = spawning.KEEP_AND_SHOW if is_read else spawning.MERGE_AND_SHOW
        return spawn_for(claim, database.location)._replace(output=output, folder=None)

    terms = Terms(
        is_own=lambda change: not leases.revoked(change, [message]),
        is_revoked=lambda view: bool(leases.revoked(view, [message])),
        on_input=kept_input.on_first_read(claim),
    )
    may_repeat = keeping.failure and keeping.hides_failure and may_follow(policy, 0)
    ran = foreground.attempt(
        make_spawn,
        terms,
        may_repeat=may_repeat,
        kept_in=(message, policy.output_limit),
        message=message,
    )
    outcome = _outcome(ran, foreground.signal)
    has_failed = outcome.kind != outcomes.SUCCEEDED
    may_be_kept = keeping.failure if has_failed else keeping.success or policy.await_ack
    saved = None
    if may_be_kept or message.tx_id:
        saved = kept_input.save(database, claim, foreground.stdin)
    has_lost_input = saved == UNKEPT_INPUT
    if has_lost_input and outcome.kind == outcomes.INTERRUPTED:
        outcome = outcome._replace(kind=outcomes.WITHDRAWN)
    discards = has_lost_input or ran.ended.cause == spawning.NOT_STARTED

    def finish(ending: Outcome, *, keeps_failure: bool) -> Commit[MessageRow | None]:
        def settle(change: UnitOfWork) -> MessageRow | None:
            if saved:
                calls.set_input(change, claim, saved)
            kept = calls.finish(
                change, claim, ending, keeps_failure=keeps_failure, keeps_success=keeping.success
            )
            holders.release(change, holder.token)
            return kept

        return database.commit(settle)

    def write() -> Commit[MessageRow | None]:
        try:
            return finish(outcome, keeps_failure=keeping.failure and not discards)
        except RolledBack as refusal:
            return finish(leases.as_rollback(outcome, refusal), keeps_failure=not discards)

    what = f"message {message.id} ran ({outcome.fault or outcome.kind})"
    return Ran(outcome, *foreground.record(write, what), has_lost_input)


def _outcome(ran: Attempt, signalled: int | None) -> Outcome:
    if signalled:
        is_withdrawn = signalled == signal.SIGINT or ran.why_not_again
        kind: outcomes.OutcomeKind = outcomes.WITHDRAWN if is_withdrawn else outcomes.INTERRUPTED
        return ran.outcome._replace(kind=kind, fault=None)
    if ran.why_not_again and ran.outcome.kind == outcomes.FAILED:
        return ran.outcome._replace(final=True, reason=ran.why_not_again)
    return ran.outcome
