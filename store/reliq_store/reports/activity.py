"""How many messages succeeded and failed in each of the last few spans of time."""

from bisect import bisect_left
from collections import defaultdict

from reliq_store.model import limits
from reliq_store.model.times import SECOND, micros
from reliq_store.storage.unit_of_work import Snapshot

# An entry bears the time at which its write began, so it can appear this much later.
_LATENESS = 5 * SECOND
_COUNT = "sum(CASE WHEN {} THEN last_id - first_id + 1 ELSE 0 END)"
_SUCCESSES = _COUNT.format("state = 'done' AND event <> 'move'")
_FAILURES = _COUNT.format("event IN ('fail', 'reject')")
_BY_SPAN = f"""
    SELECT queue, at / ?, {_SUCCESSES}, {_FAILURES} FROM reliq_journal
    WHERE id >= ? AND id < ? AND first_id IS NOT NULL
    AND (state = 'done' OR event IN ('fail', 'reject')) GROUP BY 1, 2"""

Counts = tuple[int, int]  # successes and failures
_Table = dict[tuple[str, int], Counts]  # by queue and span


class Activity:
    """Remembers what it has counted, so that each reading costs only the newest part of the log."""

    def __init__(self, seconds_each: float, spans: int) -> None:
        self._span, self._spans = micros(seconds_each), spans
        self._settled: _Table = {}
        self._next_id = 0  # of the first entry that is not settled

    def read(self, view: Snapshot, queues: list[str]) -> list[Counts]:
        """The counts of these queues together in each whole span, oldest first."""
        found = self.by_queue(view)
        rows = [found[queue] for queue in queues if queue in found]
        return [
            (sum(row[n][0] for row in rows), sum(row[n][1] for row in rows))
            for n in range(self._spans)
        ]

    def by_queue(self, view: Snapshot) -> dict[str, list[Counts]]:
        """For each queue that had any: each whole span, oldest first, and then the present one."""
        first = view.now // self._span - self._spans
        start = max(self._next_id, _first_id_at(view, first * self._span))
        end = max(start, _first_id_at(view, view.now - _LATENESS))
        kept = {key: counts for key, counts in self._settled.items() if key[1] >= first}
        self._settled, self._next_id = self._with(view, kept, start, end), end
        found = defaultdict[str, list[Counts]](lambda: [(0, 0)] * (self._spans + 1))
        for (queue, n), counts in self._with(view, self._settled, end, limits.LARGEST_ID).items():
            if first <= n <= first + self._spans:
                found[queue][n - first] = counts
        return dict(found)

    def _with(self, view: Snapshot, table: _Table, start: int, end: int) -> _Table:
        total = dict(table)
        for queue, n, done, failed in view.sql.rows(_BY_SPAN, (self._span, start, end)):
            before = total.get((queue, n), (0, 0))
            total[queue, n] = before[0] + int(done), before[1] + int(failed)
        return total


def _first_id_at(view: Snapshot, moment: int) -> int:
    """The log has no index on time, but its ids rise with it."""
    last = view.sql.value("SELECT max(id) FROM reliq_journal") or 0
    query = "SELECT at FROM reliq_journal WHERE id >= ? ORDER BY id LIMIT 1"
    ids = range(1, last + 1)
    return 1 + bisect_left(ids, moment, key=lambda n: int(view.sql.value(query, (n,))))
