"""What a worker says: failures as they happen, and progress on a terminal."""

import io
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from reliq_cli.output import safety, streams
from reliq_cli.output.progress import Progress
from reliq_cli.worker.log_stream import LogStream
from reliq_store.features.workers.tick import Tick
from reliq_store.model import outcomes
from reliq_store.model.dates import format_time
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, QUEUED, SUSPENDED, WAITING
from reliq_store.model.stderr import last_error_line
from reliq_store.model.text import plural
from reliq_store.model.times import relative

_FLUSH_SECONDS = 1.0


class WorkerLog:
    def __init__(self, *, verbose: bool = False, as_json: bool = False) -> None:
        self._verbose = verbose
        self._as_json = as_json
        self._tally = Counter[str]()
        self._is_troubled = False
        self._said: set[str] = set()
        self.progress = Progress("working")
        self.progress.is_wanted &= not as_json

    @contextmanager
    def buffered(self, was_signalled: Callable[[], bool]) -> Iterator[None]:
        """Nothing written to stderr blocks in here. Leaving waits for the reader, as any program
        would, but only briefly after a signal."""
        stderr = sys.stderr
        try:
            sys.stderr = stream = LogStream(stderr, self._describe_loss)
        except io.UnsupportedOperation:  # It is not a file, so it can't block.
            yield
            return
        try:
            yield
        finally:
            # If the reader has stalled, the stream stays, or a last error would block the exit.
            if stream.finish(_FLUSH_SECONDS if was_signalled() else None):
                sys.stderr = stderr

    def _describe_loss(self, lines: int) -> str:
        text = f"dropped {plural(lines, 'line')} of this log, as its reader did not keep up"
        return self._line("warning", text, {"dropped": lines})

    def tick(self, tick: Tick, running: int) -> None:
        notable = tick.reported
        if not self._verbose:
            notable = [
                ending
                for ending in notable
                if ending[0].state != DONE or ending[1].kind != outcomes.SUCCEEDED
            ]
            self._tally["ok"] += len(tick.reported) - len(notable)
        for message, outcome in notable:
            if outcome.kind == outcomes.UNSTARTED:
                continue
            if message.reason == SUSPENDED:  # It was killed, but has neither failed nor succeeded.
                if self._verbose:
                    self._message(message, None, tick.now)
                continue
            went_well = message.state in (DONE, WAITING)
            self._tally["ok" if went_well else "dead" if message.state == DEAD else "failed"] += 1
            if self._verbose or not went_well:
                self._message(message, outcome, tick.now)
        for message in tick.decided:
            self._tally["dead"] += message.state == DEAD
            self._message(message, None, tick.now)
        for queue, missing in tick.skipped.items():
            self.warn_once(f"queue {queue} is skipped: this worker lacks {', '.join(missing)}")
        if self.progress.is_wanted:
            self.progress.label = f"{running} running, {self.summary()}"
            self.progress.done = self._tally["ok"] + self._tally["dead"]
            self.progress.advance(0)

    def summary(self) -> str:
        tally = self._tally
        failures = plural(tally["failed"] + tally["dead"], "failure")
        return f"{tally['ok']:,} succeeded, {failures}, {tally['dead']:,} dead"

    def _message(self, message: MessageRow, outcome: Outcome | None, now: int) -> None:
        stderr = outcome.stderr if outcome and message.state not in (DONE, WAITING) else b""
        last_line = safety.shorten(safety.one_line(last_error_line(stderr).expandtabs()), 200)
        where = f"{message.queue}: message {message.id}, attempt {message.attempts}"
        text = f"{where}: {_fate(message, outcome, now)}" + (last_line and f" | {last_line}")
        details = {
            "id": message.id,
            "queue": message.queue,
            "attempt": message.attempts,
            "state": message.state,
            "fault": message.fault,
            "due_at": format_time(message.known_due_at),
            "stderr": last_line,
        }
        self._write("message", text, details)

    def warn_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._write("warning", text, {})

    def remark(self, text: str) -> None:
        self._write("notice", text, {})

    def stopping(self, running: int, grace: float) -> None:
        if running and grace:
            waits = f"waiting up to {grace:g}s for {plural(running, 'handler')}"
            self.remark(f"stopping: {waits}; a second signal stops at once")

    def trouble(self, error: Exception) -> None:
        if not self._is_troubled:
            self._is_troubled = True
            self._write("error", f"{error}; the worker starts nothing, and keeps trying", {})

    def recovered(self) -> None:
        if self._is_troubled:
            self._is_troubled = False
            self.remark("the store is working again")

    def _write(self, event: str, text: str, details: dict[str, Any]) -> None:
        if streams.quiet and event != "error":
            return
        self.progress.hide()
        streams.log_line(self._line(event, text, details))

    def _line(self, event: str, text: str, details: dict[str, Any]) -> str:
        at = str(format_time(time.time_ns() // 1000))
        if self._as_json:
            return streams.json_text({"time": at, "event": event, **details, "text": text})
        return f"{at[:19]}Z {safety.one_line(text)}"


def _fate(message: MessageRow, outcome: Outcome | None, now: int) -> str:
    if message.state in (DONE, CANCELLED):
        return message.state
    if message.state == WAITING:
        return "sent, and waits for its ack"
    if message.state == DEAD:
        return f"dead after {message.fault}: {message.reason}"
    if message.reason == SUSPENDED:
        return "suspended"
    if outcome and outcome.kind == outcomes.INTERRUPTED and not message.fault:
        return "stopped, and given back"
    if message.policy_request:
        return f"failed with {message.fault}; asking its policy service"
    due_at = message.due_at or now
    again = relative(due_at, now) if message.state in QUEUED and due_at > now else "at once"
    return f"failed with {message.fault}; retry {again}" if message.fault else f"runs again {again}"
