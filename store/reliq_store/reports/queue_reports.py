"""A queue's policy, with the level that each option comes from."""

import json
from typing import Any, Self

from reliq_store.features.calls import retries
from reliq_store.model.rows import NOTICES
from reliq_store.model.text import to_json
from reliq_store.policy.effective import Policy
from reliq_store.policy.hiding import Hiding
from reliq_store.policy.settings import SETTINGS
from reliq_store.queue import queues
from reliq_store.queue.queues import paused_until, require
from reliq_store.reports import hidden
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot
from reliq_store.tuples import NamedTuple

_BUILT_IN = {option: getattr(Policy(), option) for option in SETTINGS}


class Origin(NamedTuple):
    level: str  # "queue", "defaults" or "built-in"
    stored: Any


class QueueReport(NamedTuple):
    name: str
    policy: Policy
    origins: dict[str, Origin]
    paused_until: int | None
    now: int

    def without_secrets(self) -> Self:
        return self._replace(policy=hidden.policy(self.policy, Hiding()))


def report(view: Snapshot, name: str) -> QueueReport:
    queue = require(view, name)
    origins = {option: Origin("built-in", value) for option, value in _BUILT_IN.items()}
    for level in (queue,) if name == NOTICES else (view.queue(DEFAULTS), queue):
        source = "defaults" if level.name == DEFAULTS else "queue"
        stored = json.loads(level.settings)
        stored |= {option: _BUILT_IN.get(option) for option in stored.get("off", ())}
        origins |= {option: Origin(source, value) for option, value in stored.items()}
    # In the queue of kept calls, the defaults of `retry` win over the store's.
    own = retries.own_defaults(json.loads(queue.settings)) if name == retries.KEPT_QUEUE else {}
    origins |= {option: Origin("built-in", value) for option, value in own.items()}
    policy = view.queue_policy(name, to_json(own) if own else None)
    if not policy.delays:
        origins["delays"] = Origin("built-in", ())
    if policy.delivery != origins["delivery"].stored:
        origins["delivery"] = Origin(origins["transaction"].level, policy.delivery)
    return QueueReport(name, policy, origins, paused_until(queue, view.now), view.now)


def report_all(view: Snapshot) -> list[QueueReport]:
    return [report(view, queue.name) for queue in queues.listed(view)]
