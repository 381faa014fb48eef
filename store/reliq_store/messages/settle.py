"""The one way in which attempts end and messages finish."""

from collections.abc import Sequence
from typing import Any

from reliq_store.messages import breakers, history, keys
from reliq_store.messages import replies as notices
from reliq_store.messages.next_state import Verdict, judge
from reliq_store.model import rows as model
from reliq_store.model.rows import Outcome, Record
from reliq_store.model.states import CANCELLED, DEAD, DONE, FINISHED, RUNNING, STAGED, WAITING
from reliq_store.policy.effective import Policy
from reliq_store.storage.unit_of_work import Change

_TELLS_OF_HANDLER = (model.SUCCEEDED, model.ACKNOWLEDGED, model.FAILED)


def settle(change: Change, endings: Sequence[tuple[Record, Outcome]]) -> None:
    """Ends each locked record's attempt or wait with its outcome, and applies its policy."""
    judged = []
    for record, outcome in endings:
        policy = change.policy(record)
        chance = change.chance() if outcome.kind == model.FAILED else 0
        verdict = judge(record, policy, outcome, change.now, chance)
        judged.append((record, policy, outcome, verdict))
        if record.state == RUNNING:
            _end_attempt(change, record, policy, outcome)
    history.write_endings(
        change, [(r, outcome, verdict.state) for r, _, outcome, verdict in judged]
    )
    carry_out(change, judged)


def _end_attempt(change: Change, record: Record, policy: Policy, outcome: Outcome) -> None:
    if policy.breaker and record.handler and outcome.kind in _TELLS_OF_HANDLER:
        breakers.observe(change, record, policy.breaker, failed=outcome.kind == model.FAILED)
    if record.tx_id and outcome.kind != model.SUCCEEDED:
        reason = f"its attempt at message {record.id} ended: {outcome.fault or outcome.kind}"
        change.abandoned_transactions[record.tx_id] = reason


def carry_out(change: Change, judged: Sequence[tuple[Record, Policy, Outcome, Verdict]]) -> None:
    """Makes each transition, and with it releases the key and the line, and posts any notice."""
    alike: dict[tuple[Verdict, tuple[tuple[str, Any], ...]], list[Record]] = {}
    to_notify = []
    for record, policy, outcome, verdict in judged:
        if verdict.state in FINISHED:
            if record.key or record.line:
                _let_go(change, record, policy, verdict)
            if (policy.reply_to or policy.dead_to) and not record.notice:
                to_notify.append((record, policy, outcome))
            extra: tuple[tuple[str, Any], ...] = ()
        else:
            extra = (("expires_at", policy.expiry(record.queued_at)),)
            if outcome.kind == model.UNSTARTED:
                extra += (("attempts", record.attempts - 1), ("delivery", None))
            if verdict.question:
                change.questions.append(record.id)
        alike.setdefault((verdict, extra), []).append(record)
    for (verdict, extra), records in alike.items():
        columns: dict[str, Any] = verdict._asdict() | dict(extra) | {"tx_id": None}
        if verdict.state in FINISHED:
            columns |= {"finished_at": change.now, "expires_at": None, "place": None, "blocked": 0}
        # A receipt outlasts only a success, so that it can acknowledge, and do so twice.
        if verdict.state not in (DONE, WAITING):
            columns["token"] = None
        is_news = verdict.event in ("fail", "reject", "decide")
        change.move(records, detail=verdict.fault if is_news else verdict.reason, **columns)
    if to_notify:
        notices.post(change, [ended for ended in to_notify if ended[0].state in (DONE, DEAD)])


def _let_go(change: Change, record: Record, policy: Policy, verdict: Verdict) -> None:
    if record.line and record.place is not None:
        change.shortened_lines.add(record.line)
    if record.key and record.state != STAGED:
        if verdict.state == CANCELLED:
            keys.release_key(change, record)
        elif policy.key_for:
            keys.hold_key(change, record, policy.key_for)
