"""A progress bar on stderr, shown only on a terminal and only once the work proves long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import Self

from reliq_cli.output import streams
from reliq_store import lazy
from reliq_store.model.times import roughly

with lazy.imports():
    import threading

    from rich import progress

    from reliq_cli.output import terminal


_SHOW_AFTER_SECONDS = 0.3
_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self, label: str, total: int | None = None, *, with_eta: bool = False) -> None:
        self._with_eta = with_eta
        self.label = label
        self.total = total
        self.done = 0
        self.is_wanted = sys.stderr.isatty() and not streams.quiet
        self._show_at = time.monotonic() + _SHOW_AFTER_SECONDS
        self._has_shown = False
        self._first: tuple[float, int] | None = None  # when it was first drawn, and `done` then
        self._bars: progress.Progress | None = None

    def advance(self, count: int = 1) -> None:
        """Also shows any change of `label` or `total`."""
        self.done += count
        if self.is_wanted and time.monotonic() >= self._show_at:
            self._draw()

    def reach(self, done: int, total: int, label: str | None = None) -> None:
        self.label, self.total = label or self.label, total
        self.advance(done - self.done)

    @contextmanager
    def following(self, label: str, done: Callable[[], int], total: int) -> Iterator[None]:
        """Draws from a thread, for work that holds a lock: a stopped terminal blocks its writer."""
        if not self.is_wanted:
            yield
            return

        ended = threading.Event()

        def draw() -> None:
            self.reach(done(), total, label)
            while not ended.wait(_REDRAW_SECONDS):
                self.reach(done(), total)

        if self._has_shown:
            self._show_at = 0
        drawer = threading.Thread(target=draw, daemon=True)
        try:
            drawer.start()
        except RuntimeError:  # The host is short of threads, and the work matters more.
            yield
            return
        try:
            yield
        finally:
            ended.set()
            drawer.join()
            self.hide()

    def _draw(self) -> None:
        self._has_shown = True
        self._show_at = time.monotonic() + _REDRAW_SECONDS
        bars = self._bars = self._bars or _new_bars(self._with_eta)
        task = bars.task_ids[0]
        bars.update(
            task, description=self.label, total=self.total, completed=self.done, eta=self._eta()
        )
        if bars.live.is_started:
            bars.refresh()
        else:
            bars.start()

    def _eta(self) -> str:
        now = time.monotonic()
        self._first = self._first or (now, self.done)
        since, done_then = self._first
        if self.total is None or self.done == done_then:
            return ""
        left = (self.total - self.done) * (now - since) / (self.done - done_then)
        return f"ETA {roughly(ceil(left))}"

    def hide(self) -> None:
        """Clears the bar, so that something else can be printed. It returns at the next advance."""
        if self._bars:
            self._bars.stop()
            self._bars = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()


def _new_bars(with_eta: bool) -> "progress.Progress":
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        *([progress.TextColumn("{task.fields[eta]}")] if with_eta else []),
        console=terminal.console(stderr=True),
        auto_refresh=False,  # No thread: the process may yet fork.
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bars.add_task("", total=None, eta="")
    return bars
