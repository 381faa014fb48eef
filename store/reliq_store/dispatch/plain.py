"""Claiming and finishing plain messages as sets, in a few statements and little work for each.

Most messages use nothing that needs a decision of its own: no group, limit, TTL or reply. For
those, these functions store exactly what `claim.claim` and `leases.report` would. For any others
they change nothing and return None. An option or a column that is not named here makes a message
not plain, so a new one needs no change to this module.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from reliq_store.dispatch import claim as claiming
from reliq_store.dispatch.claim import Claim, Claimant, Claimed
from reliq_store.dispatch.leases import Ending, among
from reliq_store.messages import history, output, queues, waits
from reliq_store.model import outcomes
from reliq_store.model.rows import MESSAGE_COLUMNS, MessageRow
from reliq_store.model.states import DONE, RUNNING
from reliq_store.model.times import micros
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import EXACTLY_ONCE
from reliq_store.storage.unit_of_work import UnitOfWork

# These bear only on how a handler is called, on what follows a failure, or on pruning.
_HARMLESS_OPTIONS = """
    handler timeout output_limit http_header sign_secret_env proxy in_flight python delivery
    retries interval backoff max_interval jitter delays retry_on no_retry_on policy policy_format
    alternate fallback fallback_after dead_to undo_on_death off keep
"""
_AT_DEFAULTS = {name: getattr(Policy(), name) for name in _HARMLESS_OPTIONS.split()}

_READ = ("id", "nonce", "priority", "size", "key", "ack_id", "created_at", "queued_at", "headers")
_ZERO = ("notice", "blocked", "attempts", "failures")
_NULL = [
    column
    for column in MESSAGE_COLUMNS
    if column not in (*_READ, *_ZERO, "queue", "lane", "state", "due_at", "options")
]
_IS_PLAIN = " AND ".join([f"{c} = 0" for c in _ZERO] + [f"{c} IS NULL" for c in _NULL])
CANDIDATES = f"""SELECT CASE WHEN {_IS_PLAIN} THEN coalesce(options, '') END, {", ".join(_READ)}
                 FROM reliq_messages WHERE {claiming.CANDIDATES}"""
_BLANK = MessageRow([0 if column in _ZERO else None for column in MESSAGE_COLUMNS])

_OUTCOME_OF_SILENCE = outcomes.Outcome(outcomes.SUCCEEDED)
_by_id = attrgetter("id")
_by_claim = attrgetter("token", "queue", "options")
_ties = attrgetter("line", "schedule", "tx_id", "command", "question")
_NO_TIES = _ties(_BLANK)


@lru_cache(maxsize=256)
def _is_plain(policy: Policy) -> bool:
    return policy.delivery != EXACTLY_ONCE and policy._replace(**_AT_DEFAULTS) == Policy()


def claim(
    change: UnitOfWork, queue: str, claimant: Claimant, slots: int, prefetch: int
) -> Claimed | None:
    """For a worker. Nobody has claimed a plain message before, so no handler can still have it."""
    policy = change.queue_policy(queue)
    routes = claiming.routes(change, queue, claimant)
    if claimant.only is not None or len(routes) != 1 or not _is_plain(policy):
        return None
    if queues.paused_until(change.queue(queue), change.now):
        return None
    rows = change.sql.rows(CANDIDATES, (queue, routes[0], slots * (1 + prefetch)))
    if not rows:
        return Claimed([])
    options = rows[0][0]
    if options is None or len({row[0] for row in rows}) > 1:
        return None
    policy = change.queue_policy(queue, options) if options else policy
    handler = claimant.handler or policy.handler
    size = sum([row[4] for row in rows])
    if not (handler and _is_plain(policy)) or size > claiming.PREFETCH_BYTES:
        return None
    if len(rows) > slots and not claiming.may_prefetch(policy, handler):
        return None
    change.catch_up()

    leased = _BLANK.copy()
    leased.queue, leased.lane, leased.options = queue, routes[0], options or None
    leased.state, leased.attempts, leased.token = RUNNING, 1, claimant.token
    leased.handler, leased.actor, leased.delivery = handler.spec, change.actor, policy.delivery
    leased.started_at, leased.due_at = change.now, change.now + micros(claimant.lease)
    ids = sorted([row[1] for row in rows])
    chosen, parameters = among(ids)
    changed = change.sql.run(
        f"""UPDATE reliq_messages SET state = 'running', attempts = 1, token = ?, handler = ?,
                                      actor = ?, delivery = ?, started_at = ?, due_at = ?
            WHERE {chosen} AND state || '' = 'ready'""",
        (
            *(leased.token, leased.handler, leased.actor, leased.delivery),
            *(leased.started_at, leased.due_at, *parameters),
        ),
    )
    assert changed == len(ids), f"claim found message {ids[0]} changed while it was locked"
    change.log_messages("claim", queue, ids, RUNNING, "attempt 1")

    query = f"SELECT id, body FROM reliq_bodies WHERE {chosen}"
    bodies = dict(change.sql.rows(query, parameters)) if size else {}
    claims = []
    for _, message_id, nonce, priority, size, key, ack_id, created_at, queued_at, headers in rows:
        m = leased.copy()
        m.id, m.nonce, m.priority = message_id, nonce, priority
        m.size, m.key, m.ack_id = size, key, ack_id
        m.created_at, m.queued_at, m.headers = created_at, queued_at, headers
        claims.append(Claim(m, bodies.get(m.id, b""), policy, handler))
    return Claimed([claims[slot::slots] for slot in range(min(slots, len(claims)))])


def report(change: UnitOfWork, endings: Sequence[Ending]) -> list[Ending] | None:
    """If all are successes whose claims still hold. Returns each message as it now is."""
    messages, said = zip(*endings, strict=True)
    is_silent = said.count(_OUTCOME_OF_SILENCE) == len(said)
    if not (is_silent or all(outcome.kind == outcomes.SUCCEEDED for outcome in said)):
        return None
    if set(map(_ties, messages)) != {_NO_TIES}:
        return None
    sets = []
    for (token, queue, options), group in groupby(sorted(messages, key=_by_id), _by_claim):
        if not _is_plain(change.queue_policy(queue, options)):
            return None
        ids = list(map(_by_id, group))
        chosen, parameters = among(ids)
        held, parameters = (
            f"{chosen} AND state || '' = 'running' AND token = ?",
            (*parameters, token),
        )
        lock = f"SELECT 1 FROM reliq_messages WHERE {held} ORDER BY id FOR UPDATE"
        if change.sql.value(f"SELECT count(*) FROM ({lock}) AS held", parameters) != len(ids):
            return None
        sets.append((queue, ids, held, parameters))
    change.catch_up()
    now = change.now

    is_silent = is_silent and not output.with_pieces(messages, now)
    if not is_silent:
        history.write_endings(change, [(m, change.policy(m), each, DONE) for m, each in endings])
    for queue, ids, held, parameters in sets:
        if is_silent:
            history.write_silent_successes(change, held, parameters)
        change.sql.run(
            f"""UPDATE reliq_messages SET state = 'done', finished_at = ?, due_at = NULL,
                    fault = NULL, reason = NULL, plain_due_at = NULL, earliest_at = NULL,
                    expires_at = NULL
                WHERE {held}""",
            (now, *parameters),
        )
        change.log_messages("succeed", queue, ids, DONE)
        waits.on_changed(change, ids)

    reported = []
    for claimed, outcome in endings:
        m = claimed.copy()  # The commit may be undone and tried again.
        m.state, m.finished_at = DONE, now
        m.due_at = m.fault = m.reason = m.plain_due_at = m.earliest_at = m.expires_at = None
        reported.append((m, outcome))
    return reported
