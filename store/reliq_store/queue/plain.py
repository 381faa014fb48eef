"""Claiming and finishing plain messages as sets, in a few statements and little work for each.

Most messages use nothing that needs a decision of its own: no group, limit, TTL or reply. For
those, these functions store exactly what `claim.claim` and `leases.report` would. For any others
they change nothing and return None. An option or a column that is not named here makes a message
not plain, so a new one needs no change to this module. What a success sets comes from `settle`.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby, repeat
from operator import attrgetter
from typing import Any

from reliq_store.model import outcomes
from reliq_store.model.rows import MESSAGE_COLUMNS, MessageRow
from reliq_store.model.states import DONE, RUNNING
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import EXACTLY_ONCE
from reliq_store.queue import claim as claiming
from reliq_store.queue import history, keys, output, queues
from reliq_store.queue.claim import Claim, Claimant, Claimed
from reliq_store.queue.leases import Ending
from reliq_store.queue.next_state import next_state_of
from reliq_store.queue.settle import columns_after
from reliq_store.storage.unit_of_work import UnitOfWork, among
from reliq_store.tuples import many

# These bear only on how a handler is called, on what follows a failure, or on pruning.
_HARMLESS_OPTIONS = """
    handler timeout output_limit http_header sign_secret_env proxy in_flight python delivery
    retries interval backoff max_interval jitter delays retry_on no_retry_on policy policy_format
    alternate fallback fallback_after dead_to undo_on_death off keep
    idle_timeout notify remind
"""
_AT_DEFAULTS = {name: getattr(Policy(), name) for name in _HARMLESS_OPTIONS.split()}

_READ = ("id", "nonce", "priority", "size", "key", "ack_id", "created_at", "queued_at", "headers")
_ZERO = ("is_reply", "blocked", "attempts", "failures")
_BLANK = {
    column: 0 if column in _ZERO else None
    for column in MESSAGE_COLUMNS
    if column not in (*_READ, "queue", "route", "state", "due_at", "options", "holder")
}
_IS_PLAIN = " AND ".join(f"{c} = 0" if c in _ZERO else f"{c} IS NULL" for c in _BLANK)
CANDIDATES = f"""SELECT CASE WHEN {_IS_PLAIN} THEN coalesce(options, '') END, {", ".join(_READ)},
                 body FROM reliq_messages WHERE {claiming.CANDIDATES}"""
_READ_UNSEEN = 16  # Before it reads more, it looks whether the first is plain.

_WHEN_CLAIMED = {"state": RUNNING, "attempts": 1, "due_at": None}
_Blank: Any = type("Blank", (MessageRow,), _BLANK | _WHEN_CLAIMED)


class _PlainRow(_Blank):  # type: ignore[misc]
    """A message that was claimed here. It inherits the columns that all such have alike."""

    def __init__(self, found: Sequence[Any], source: Sequence[Any], lease: Sequence[Any]) -> None:
        """From a row of `CANDIDATES`. Plain assignments are four times as quick as a dict."""
        (_, self.id, self.nonce, self.priority, self.size, self.key, self.ack_id,
         self.created_at, self.queued_at, self.headers, _) = found  # fmt: skip
        self.queue, self.route, self.options = source
        self.token, self.handler, self.actor, self.delivery, self.started_at, self.holder = lease


_SILENCE = outcomes.SILENT_SUCCESS
_SUCCESS = next_state_of(_Blank(()), Policy(), _SILENCE, now=0, chance=0)
# SQLite checks every index that a column is in, even if its value stays the same.
_SET_BY_SUCCESS = [
    column
    for column, value in columns_after(_SUCCESS, now=0).items()
    if (column, value) not in _BLANK.items()
]
_FINISH = f"""UPDATE reliq_messages
              SET state = '{_SUCCESS.state}', {", ".join(f"{c} = ?" for c in _SET_BY_SUCCESS)}"""


class _FinishedRow(MessageRow):
    """The claimed row stays as it was, as the commit may be undone and tried again."""

    state = _SUCCESS.state

    def __init__(self, claimed: MessageRow, columns: Mapping[str, object]) -> None:
        self._claimed, self._columns = claimed, columns

    def __getattr__(self, name: str) -> Any:
        return self._columns[name] if name in self._columns else getattr(self._claimed, name)


_by_id = attrgetter("id")
_by_claim = attrgetter("token", "queue", "options")


@lru_cache(maxsize=256)
def _is_plain(policy: Policy) -> bool:
    return policy.delivery != EXACTLY_ONCE and policy._replace(**_AT_DEFAULTS) == Policy()


def _starts_plain(change: UnitOfWork, queue: str, route: str) -> bool:
    return all(
        options is not None and _is_plain(change.queue_policy(queue, options or None))
        for options, *_ in change.sql.rows(CANDIDATES, (queue, route, 1))
    )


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
    wanted = slots * (1 + prefetch)
    if wanted > _READ_UNSEEN and not _starts_plain(change, queue, routes[0]):
        return None
    rows = change.sql.rows(CANDIDATES, (queue, routes[0], wanted))
    if not rows:
        return Claimed([])
    all_options, all_ids, _, _, sizes, *_, bodies = zip(*rows, strict=True)
    options = all_options[0]
    if options is None or all_options.count(options) < len(rows):
        return None
    policy = change.queue_policy(queue, options) if options else policy
    handler = claimant.handler or policy.handler
    size = sum(sizes)
    if not (handler and _is_plain(policy)) or size > claiming.PREFETCH_BYTES:
        return None
    if len(rows) > slots and not claiming.may_prefetch(policy, handler):
        return None
    change.catch_up()

    source = (queue, routes[0], options or None)
    token, holder = claimant.token, claimant.holder
    lease = (token, handler.spec, change.actor, policy.delivery, change.now, holder)
    ids = sorted(all_ids)
    chosen, parameters = among(ids)
    changed = change.sql.run(
        f"""UPDATE reliq_messages SET state = 'running', attempts = 1, token = ?, handler = ?,
                                      actor = ?, delivery = ?, started_at = ?, holder = ?,
                                      due_at = NULL
            WHERE {chosen} AND state || '' = 'ready'""",
        (*lease, *parameters),
        is_plain=True,
    )
    assert changed == len(ids), f"claim found message {ids[0]} changed while it was locked"
    change.log_messages("claim", queue, ids, RUNNING, "attempt 1")

    if None in bodies:
        large = change.bodies([row[1] for row in rows if row[-1] is None])
        bodies = tuple(large.get(row[1], b"") if row[-1] is None else row[-1] for row in rows)
    messages = [_PlainRow(row, source, lease) for row in rows]
    claims = many(Claim, zip(messages, bodies, repeat(policy), repeat(handler)))
    return Claimed([claims[slot::slots] for slot in range(min(slots, len(claims)))])


def report(change: UnitOfWork, endings: Sequence[Ending]) -> list[Ending] | None:
    """If all are successes whose claims were made here and still hold.

    Returns each message as it now is.
    """
    messages, said = zip(*endings, strict=True)
    if set(map(type, messages)) != {_PlainRow}:
        return None
    is_silent = said.count(_SILENCE) == len(said)
    if not (is_silent or all(outcome.kind == outcomes.SUCCEEDED for outcome in said)):
        return None
    sets, firsts = [], []  # Those of one claim started together.
    for (token, queue, options), group in groupby(sorted(messages, key=_by_id), _by_claim):
        policy, claimed = change.queue_policy(queue, options), list(group)
        keyed = next(filter(attrgetter("key"), claimed), None)
        if not _is_plain(policy) or (keyed and keys.is_held_while_kept(keyed, policy, DONE)):
            return None
        ids = list(map(_by_id, claimed))
        chosen, bounds = among(ids)
        held, parameters = f"{chosen} AND state || '' = 'running' AND token = ?", (*bounds, token)
        lock = f"SELECT 1 FROM reliq_messages WHERE {held} ORDER BY id FOR UPDATE"
        if change.sql.value(f"SELECT count(*) FROM ({lock}) AS held", parameters) != len(ids):
            return None
        sets.append((queue, ids, held, parameters))
        firsts.append(claimed[0])
    change.catch_up()

    event, state = _SUCCESS.event, _SUCCESS.state
    after: Mapping[str, object] = columns_after(_SUCCESS, change.now)
    columns = {column: after[column] for column in _SET_BY_SUCCESS}
    is_silent = is_silent and not output.with_pieces(firsts, change.now)
    if not is_silent:
        history.write_endings(change, [(m, change.policy(m), each, state) for m, each in endings])
    for queue, ids, held, parameters in sets:
        if is_silent:
            history.write_silent_successes(change, held, parameters)
        change.sql.run(f"{_FINISH} WHERE {held}", (*columns.values(), *parameters), is_plain=True)
        change.log_messages(event, queue, ids, state)

    finished: list[MessageRow] = [_FinishedRow(message, columns) for message in messages]
    change.features.on_moved(change, finished, event)
    return list(zip(finished, said, strict=True))
