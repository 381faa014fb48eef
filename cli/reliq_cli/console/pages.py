"""What the routes share: the store, the plans, and the pages that were drawn last."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any

from reliq_cli.console import rendering
from reliq_cli.console.plans import Plans
from reliq_cli.console.views import overview
from reliq_store.model.errors import STORE_TROUBLE, Unavailable
from reliq_store.model.times import SECOND
from reliq_store.opening import open_database
from reliq_store.storage.database import Database
from reliq_store.tuples import NamedTuple

_BUSY_SECONDS = 5
# However many tabs are open, refreshing them takes about this share of the time.
_REFRESH_SHARE = 0.04
_FRESH_SECONDS, _OLDEST_SECONDS = 0.8, 30
_WATCHED_SECONDS = 5
_MOST_KEPT_BYTES = 8 << 20


class Drawn(NamedTuple):
    page: bytes
    at: float
    cost: float


class Site:
    def __init__(self, location: str | None, reliq: str, *, read_only: bool) -> None:
        self.location, self.reliq, self.read_only = location, reliq, read_only
        self.plans = Plans(location, reliq)
        self.activity = overview.new_activity()
        self._database: Database | None = None
        self._store_name = ""
        self._reading = Lock()
        self._drawn: dict[str, Drawn] = {}  # by URL
        self._watched: dict[str, float] = {}  # when each was last asked for

    def warm_up(self) -> None:
        rendering.compile_all()
        with suppress(*STORE_TROUBLE), self.reading() as database:
            overview.read(database, self.activity)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One page at a time. A store that was missing, lost or replaced is opened afresh."""
        if not self._reading.acquire(timeout=_BUSY_SECONDS):
            raise Unavailable("the store is busy")
        is_usable = True
        try:
            if self._database is None:
                self._database = open_database(self.location, create=False)
                self._store_name = self._database.backend.name
                self.activity = overview.new_activity()
            is_usable = self._database.backend.exists
            yield self._database
        except STORE_TROUBLE:
            is_usable = False
            raise
        finally:
            dropped = None if is_usable else self._database
            self._database = self._database if is_usable else None
            self._reading.release()
            if dropped:
                dropped.close()

    def render(self, template: str, **values: Any) -> bytes:
        shared = {
            "links": rendering.Links(),
            "reliq": self.reliq,
            "store": self._store_name,
            "can_act": not self.read_only,
            "is_report": False,
            "log_lines": 1000,
            "now": int(time.time() * SECOND),
            "outcome": None,
        }
        return rendering.render(template, **(shared | values))

    def draw(self, url: str, draw: Callable[[Database], bytes]) -> Drawn:
        """For a refresh. Tabs that show the same URL share the work."""
        with self.reading() as database:
            if meanwhile := self.recent(url):
                return meanwhile
            began = time.monotonic()
            page = draw(database)
            drawn = {k: d for k, d in self._drawn.items() if began - d.at < _OLDEST_SECONDS}
            drawn[url] = latest = Drawn(page, time.monotonic(), time.monotonic() - began)
            while sum(len(each.page) for each in drawn.values()) > _MOST_KEPT_BYTES:
                del drawn[next(iter(drawn))]
            self._drawn = drawn
            return latest

    def recent(self, url: str) -> Drawn | None:
        """The page as it was last drawn, unless it is time to draw it again."""
        now = time.monotonic()
        watched = {key: at for key, at in self._watched.items() if now - at < _WATCHED_SECONDS}
        self._watched = watched | {url: now}
        if (drawn := self._drawn.get(url)) is None:
            return None
        lasts = drawn.cost * len(self._watched) / _REFRESH_SHARE
        lasts = min(max(lasts, _FRESH_SECONDS), _OLDEST_SECONDS)
        return drawn if now - drawn.at < lasts else None

    def forget(self, url: str | None = None) -> None:
        """So that no refresh shows a page older than what a person has done, or seen."""
        self._drawn = {key: each for key, each in self._drawn.items() if url not in (None, key)}
