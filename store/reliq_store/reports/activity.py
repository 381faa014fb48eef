"""How many messages succeeded and failed in each of the last few spans of time."""

from bisect import bisect_left

from reliq_store.model.times import SECOND, micros
from reliq_store.storage.unit_of_work import Snapshot

# An entry bears the time at which its write began, so it can appear this much later.
_LATENESS = 5 * SECOND
_COUNT = "sum(CASE WHEN {} THEN last_id - first_id + 1 ELSE 0 END)"
_SUCCESSES = _COUNT.format("state = 'done' AND event <> 'move'")
_FAILURES = _COUNT.format("event IN ('fail', 'reject')")
_BY_SPAN = f"""
    SELECT at / ?, {_SUCCESSES}, {_FAILURES}
    FROM reliq_journal WHERE id >= ? AND first_id IS NOT NULL AND queue = ANY(?) GROUP BY 1"""


class Activity:
    """Remembers past spans, so that each reading costs only the newest part of the log."""

    def __init__(self, seconds_each: float, spans: int) -> None:
        self._span, self._spans = micros(seconds_each), spans
        self._counts: dict[int, tuple[int, int]] = {}
        self._settled = 0

    def read(self, view: Snapshot, queues: list[str]) -> list[tuple[int, int]]:
        """The successes and failures in each whole span, oldest first."""
        present = view.now // self._span
        shown = range(present - self._spans, present)
        first = max(shown.start, min(self._settled, present))
        rows = view.sql.rows(_BY_SPAN, (self._span, _first_id_at(view, first * self._span), queues))
        self._counts |= {n: (int(done), int(failed)) for n, done, failed in rows if n >= first}
        self._counts = {n: self._counts.get(n, (0, 0)) for n in shown}
        self._settled = (view.now - _LATENESS) // self._span
        return list(self._counts.values())


def _first_id_at(view: Snapshot, moment: int) -> int:
    """The log has no index on time, but its ids rise with it."""
    last = view.sql.value("SELECT max(id) FROM reliq_journal") or 0
    query = "SELECT at FROM reliq_journal WHERE id >= ? ORDER BY id LIMIT 1"
    return bisect_left(range(1, last + 1), moment, key=lambda n: int(view.sql.value(query, (n,))))
