"""How digests are written in an export. A notice is a message like any other."""

import json
from typing import Any

from reliq_store.features.alerts.tallies import Tally
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import DIGESTS_IN_USE
from reliq_store.policy.destinations import check_form
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


def _tally(value: Any) -> str:
    match value:
        case {"count": int(count), "kinds": dict(kinds), "host": str(host), "stderr": str(stderr)}:
            if all(type(each) is int for each in kinds.values()):
                return Tally(count, kinds, v.TEXT.load(host), v.TEXT.load(stderr)).to_json()
    raise InvalidInput("it is not a count of deaths")


class _Digests(Kind):
    def before_import(self, change: UnitOfWork, source: Snapshot) -> None:
        if source.sql.value("SELECT 1 FROM reliq_digests LIMIT 1"):
            change.begin_use(DIGESTS_IN_USE)


KINDS = (
    _Digests(
        "digest",
        "reliq_digests",
        "queue url due_at deaths? unread?",
        {"url": v.Type(check_form), "unread": v.COUNT, "deaths": v.Type(_tally, json.loads)},
        key_length=2,
    ),
)
