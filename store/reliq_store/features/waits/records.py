"""How what messages wait for is written in an export."""

from typing import get_args

from reliq_store.features.waits import answers, waits
from reliq_store.storage import values as v
from reliq_store.storage.records import Kind
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork


class _Waits(Kind):
    def before_import(self, change: UnitOfWork, source: Snapshot) -> None:
        if source.sql.value("SELECT 1 FROM reliq_waits LIMIT 1"):
            waits.begin_use(change, for_queue=True)
        answers.drop_cursors(change)


WAIT = _Waits(
    "wait",
    "reliq_waits",
    "message step parent must_succeed state queue? key?",
    {
        "step": v.COUNT,
        "must_succeed": v.FLAG,
        "state": v.choice(*get_args(waits.WaitState)),
        "key": v.TEXT,
    },
    key_length=3,
    columns={"parent": "parent_id"},
)

KINDS = (WAIT,)
