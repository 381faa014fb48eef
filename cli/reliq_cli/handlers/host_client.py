"""The worker's side of a host: it sends batches, takes answers, and enforces deadlines."""

import select
import time
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from reliq_cli.handlers import protocol
from reliq_cli.handlers.batch import Batch
from reliq_cli.handlers.host_kinds import HostKind
from reliq_cli.process import shortage, spawning
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.spawning import NEVER, Exit, Spawn
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.stderr import last_error_line

EXIT_SECONDS = 2.0  # for a retired host to flush its files and run atexit functions
_PREFETCH_SECONDS = 0.25  # What has not started by then goes back, to be run by someone else.
_START_UP_SECONDS = 30.0
_BACKSTOP_SECONDS = 3.0  # after a timeout, when the guardian acts for a suspended worker
_SILENCE_SECONDS = 5.0  # A supervising host that owes an answer and says nothing has hung.
_KILL_MARGIN_SECONDS = 0.05
# A kill time that is this far off is moved only in steps, which spares quick calls two messages.
_FAR_SECONDS = 15.0
_STEP_SECONDS = 0.05
_CALLS_AT_ONCE = 64
_LAST_READS = 32  # A process that has left the group may still be writing.
_SHARED_STDERR_BYTES = 4096
_name_of = itemgetter(0)


class _Flight:
    """A batch that was given to the host."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.has_begun = False
        self.start_by = self.times_out_at = self.backstop = NEVER
        self.ends_by = self.idle_at = NEVER  # Once its call has begun, it times out at the sooner.
        self.was_idle = False
        self.is_culprit = False  # The host was stopped over it.
        self.last_answer: Outcome | None = None  # held back until the host's processes are gone


class HostClient:
    def __init__(self, guardian: Guardian, kind: HostKind, location: str) -> None:
        self.kind = self.planned_kind = kind  # The host may turn out to take fewer calls.
        self._guardian = guardian
        env = {
            "RELIQ_DB": location,
            "RELIQ_TX": None,
            "RELIQ_SCHEDULE": None,
            "RELIQ_SCHEDULED_AT": None,
            "RELIQ_SHARED": "1" if kind.in_flight > 1 else None,
        }
        self.link = kind.link(guardian, Spawn(kind.argv, env, kind.folder or "/"))
        self.job = self.link.job
        self._flights: dict[int, _Flight] = {}
        self._last_number = 0
        self._slack = _SILENCE_SECONDS if kind.supervises_calls else 0  # after a call's timeout
        self._is_loading = self._has_answered = False
        self._is_ready = self.link.is_ready_at_once
        self._is_reusable = True
        self._lacks: str | None = None
        self._is_stopping = self._is_killed = False
        self._kill_at = self._exit_by = NEVER
        self.active_at = time.monotonic()  # when it was started, or last spoke

    @property
    def has_room(self) -> bool:
        if not self._flights:  # It may not have rested since its last batch.
            self._check_kill_time()
        return self._is_reusable and len(self._flights) < self.kind.in_flight

    @property
    def queued_calls(self) -> int:
        """The fewest that it has yet to answer in any batch that it was sent whole."""
        flights = self._flights.values() if self.link.takes_batches else ()
        return min([len(flight.batch.pending) for flight in flights], default=0)

    @property
    def is_idle(self) -> bool:
        return self._is_reusable and not self._flights

    def begin(self, batch: Batch) -> None:
        self._last_number += 1
        flight = self._flights[self._last_number] = _Flight(batch)
        if self._is_ready:
            self._send(self._last_number, flight)
        else:
            flight.times_out_at = time.monotonic() + _START_UP_SECONDS
            self._tighten_kill_time(batch.lease_ends)

    def _send(self, number: int, flight: _Flight) -> None:
        batch = flight.batch
        now = batch.began_at = time.monotonic()
        if now >= batch.lease_ends:  # The worker was suspended after it claimed them.
            self._flights.pop(number).batch.give_back()
            return
        is_prefetching = len(batch.pending) > 1
        flight.start_by = now + _PREFETCH_SECONDS if is_prefetching else NEVER
        if not self.kind.supervises_calls:
            longest = max([call.timeout or NEVER for call in batch.pending])
            flight.backstop = now + _PREFETCH_SECONDS + longest + _BACKSTOP_SECONDS
        self._tighten_kill_time(min(batch.lease_ends, flight.backstop))
        if not self._post(number, flight):
            return
        flight.has_begun = not self.kind.supervises_calls
        self._time_next_call(flight, now)
        if len(self._flights) == 1:  # The others go together, before the next wait.
            self.link.flush()

    def _post(self, number: int, flight: _Flight) -> bool:
        """In pieces, so that the host works on each while the next is written out."""
        batch = flight.batch
        calls = list(batch.pending) if self.link.takes_batches else [batch.pending[0]]
        for sent in range(0, len(calls), _CALLS_AT_ONCE):
            if sent:
                self.link.flush()
            try:
                piece = calls[sent : sent + _CALLS_AT_ONCE]
                self.link.post(number, piece, flight.start_by, is_continued=sent > 0)
            except MemoryError:
                batch.give_back(keep=sent, outcome=shortage.outcome(shortage.MEMORY))
                break
        if not batch.pending:
            del self._flights[number]
        return bool(batch.pending)

    def _send_next(self, number: int, flight: _Flight) -> bool:
        """To a host that takes no batches. True if nothing more need be done about that call."""
        if not self._is_reusable or self.active_at > flight.start_by:
            self._flights.pop(number).batch.give_back()
            return False
        is_posted = self._post(number, flight)
        return is_posted and all(events == select.POLLIN for _, events in self.link.flush())

    def _time_next_call(self, flight: _Flight, now: float) -> None:
        timeout = flight.batch.pending[0].timeout or self.kind.default_timeout or NEVER
        flight.times_out_at = flight.ends_by = now + timeout + self._slack
        flight.idle_at = NEVER
        if flight.batch.pending[0].idle_timeout:
            self._time_silence(flight, now)

    def _time_silence(self, flight: _Flight, now: float) -> None:
        seconds = flight.batch.pending[0].idle_timeout
        if seconds and flight.has_begun and not self.kind.supervises_calls:
            flight.idle_at = now + seconds
            flight.times_out_at = min(flight.ends_by, flight.idle_at)

    def renew(self) -> None:
        ends = [min(flight.batch.lease_ends, flight.backstop) for flight in self._flights.values()]
        self._set_kill_time(min([self._exit_by, *ends]))

    def rest(self) -> None:
        """Call it before waiting while it is idle, as it may still have its last kill time."""
        self._set_kill_time(self._exit_by)

    def _tighten_kill_time(self, at: float) -> None:
        """For a batch that it is given."""
        if len(self._flights) == 1:
            self._set_kill_time(min(at, self._exit_by))
        else:
            self._set_kill_time(min(at, self._kill_at))

    def _set_kill_time(self, at: float) -> None:
        if at == self._kill_at or (0 < at - self._kill_at < _STEP_SECONDS and self._is_far_off()):
            return
        self._check_kill_time()
        self._kill_at = at
        self._guardian.renew(self.job, at)

    def _is_far_off(self) -> bool:
        return self._kill_at > time.monotonic() + _FAR_SECONDS

    def _check_kill_time(self) -> None:
        """The guardian may already be killing it, and then it must not be given another call."""
        self._is_reusable &= time.monotonic() < self._kill_at - _KILL_MARGIN_SECONDS

    def next_deadline(self) -> float:
        flights = self._flights.values()
        if self._is_stopping:
            return min([flight.start_by for flight in flights], default=NEVER)
        if self.kind.supervises_calls:
            earliest = min([flight.times_out_at for flight in flights], default=NEVER)
            return max(earliest, self.active_at + _SILENCE_SECONDS)
        return min([self.link.check_at, *[min(f.times_out_at, f.start_by) for f in flights]])

    def attend(self) -> None:
        """Takes the answers so far, and enforces the deadlines."""
        if self.is_idle and not self.link.speaks_when_idle and self._is_far_off():
            return  # Its next batch may come before the next wait.
        now = time.monotonic()  # Read first: a call that starts after this is late for both sides.
        self.take_events()
        if now >= self.next_deadline():
            self._enforce_deadlines(now)
        self.renew()
        if not self._is_reusable and not self._flights:
            self.retire()

    def _enforce_deadlines(self, now: float) -> None:
        if now >= self.link.check_at:
            self._handle(self.link.check())
        for flight in self._flights.values():
            if now > flight.start_by:
                flight.start_by, flight.batch.is_overdue = NEVER, True
                flight.batch.give_back(keep=1)
        late = [flight for flight in self._flights.values() if now >= flight.times_out_at]
        if late and not self._is_stopping:
            for flight in late:
                flight.is_culprit = True
                flight.was_idle = flight.idle_at <= now
            self._stop_host(spawning.TIMEOUT)

    def take_events(self) -> bool:
        """False if they changed nothing but how far a batch has got."""
        events = self.link.receive()
        self._is_reusable &= self.link.is_open
        if self._is_stopping:
            events = list(map(self._excused, events))
        if events:
            self.active_at = time.monotonic()
        return self._handle(events) or not self.link.is_open

    def _excused(self, event: protocol.Event) -> protocol.Event:
        """A failure that may come of being told to stop is no fault of the call's."""
        name, number, detail = event
        flight = None if number is None else self._flights.get(number)
        if name in (protocol.ANSWER, protocol.LAST_ANSWER) and flight:
            outcome = Outcome(*detail)
            if outcome.kind == outcomes.FAILED and not (outcome.final or flight.is_culprit):
                stopped = Outcome(outcomes.INTERRUPTED, None, outcome.stdout, outcome.stderr)
                return name, number, stopped
        return event

    def _handle(self, events: list[protocol.Event]) -> bool:
        # Known first, so that no answer before it leads to another call.
        self._is_reusable &= protocol.BROKEN not in map(_name_of, events)
        is_news = False
        for event, number, detail in events:
            if number is None:
                self._on_host_event(event, detail)
                is_news = True
            elif flight := self._flights.get(number):
                is_news |= self._on_batch_event(event, number, flight, detail)
        return is_news

    def _on_batch_event(self, event: str, number: int, flight: _Flight, detail: Any) -> bool:
        batch = flight.batch
        if event in (protocol.ANSWER, protocol.SUCCEEDED):
            self._has_answered = True
            if event == protocol.ANSWER:
                batch.end_next(batch.after_output(Outcome(*detail)))
            else:
                batch.succeed(detail)
            if batch.pending:
                # The wait ends at `start_by` anyway, so only an earlier timeout is news.
                self._time_next_call(flight, self.active_at)
                is_sent = self.link.takes_batches or self._send_next(number, flight)
                return flight.times_out_at < flight.start_by or not is_sent
            del self._flights[number]
        elif event == protocol.BEGUN:
            flight.has_begun = True
            return False
        elif event == protocol.OUTPUT:
            batch.add_output(*detail)
            if not (self._is_stopping or flight.last_answer):
                self._time_silence(flight, self.active_at)
        elif event == protocol.BROKEN:
            self._on_broken([flight], detail)
        elif event == protocol.SKIPPED:
            self._flights.pop(number).batch.give_back()
        elif event == protocol.LAST_ANSWER:
            flight.last_answer = Outcome(*detail)
            flight.start_by = flight.times_out_at = NEVER
            self.retire()
        return True

    def _on_host_event(self, event: str, detail: Any) -> None:
        if event == protocol.LOADING:
            self._is_loading = True
            for flight in self._flights.values():
                # An import may take longer than a call, but can't hang for good.
                timeout = flight.batch.pending[0].timeout or NEVER
                allowed = max(timeout, min(10 * timeout, _START_UP_SECONDS))
                flight.times_out_at = self.active_at + allowed
        elif event == protocol.READY and not self._is_stopping:
            self._is_loading, self._is_ready = False, True
            if detail and self.kind.in_flight > 1:
                self.kind = self.kind._replace(in_flight=1)
                for number in list(self._flights)[1:]:
                    self._flights.pop(number).batch.give_back()
            for number, flight in list(self._flights.items()):
                self._send(number, flight)
        elif event == protocol.SHORT:
            self._lacks = detail
            self.retire()
        elif event == protocol.BROKEN and not self._is_stopping:
            self._on_broken(self._flights.values(), detail)

    def _on_broken(self, culprits: Iterable[_Flight], cause: str) -> None:
        said = f"reliq: the handler was stopped, as {cause}\n".encode(errors="backslashreplace")
        for flight in culprits:
            flight.last_answer = flight.last_answer or Outcome(
                outcomes.FAILED, "protocol", b"", said
            )
        self._stop_host(spawning.STOPPED)

    def stop(self, batch: Batch, *, at_once: bool) -> None:
        for number, flight in self._flights.items():
            if flight.batch is not batch:
                continue
            if at_once or not self.kind.supervises_calls:
                self._stop_host(spawning.STOPPED, at_once=at_once)
            elif self._is_ready:
                self.link.cancel(number)
                flight.times_out_at = min(flight.times_out_at, time.monotonic() + _SILENCE_SECONDS)
            else:
                self._flights.pop(number).batch.give_back()
            return

    def _stop_host(self, cause: spawning.Cause, *, at_once: bool = False) -> None:
        if not self._is_stopping or (at_once and not self._is_killed):
            self._is_reusable, self._is_stopping, self._is_killed = False, True, at_once
            self._guardian.stop(self.job, cause, at_once=at_once)

    def retire(self) -> None:
        """Lets it exit by itself. The guardian then kills what it leaves behind."""
        self._is_reusable = False
        self.link.hang_up()
        self._exit_by = min(self._exit_by, time.monotonic() + EXIT_SECONDS)
        self.renew()

    def exited(self, ended: Exit) -> None:
        self._is_reusable = False
        was_ready = self._is_ready
        for _ in range(_LAST_READS):
            self.take_events()
        if not (ended.fault or ended.cause):
            self._handle(self.link.check(has_exited=True))
        last_words = b""
        for number, flight in self._flights.items():
            flight.has_begun &= was_ready  # Calls sent just now went to a dead process.
            outcome = self._outcome_of(number, flight, ended)
            if outcome.kind != outcomes.UNSTARTED:
                outcome = _with_output(flight.batch, outcome, last_words)
                if ended.had_leftovers and flight.last_answer:
                    outcome = spawning.noting_leftovers(outcome)
                if self.link.speaks_when_idle and not ended.cause:  # Only the oldest has heard why.
                    last_words = last_words or outcome.stderr[-_SHARED_STDERR_BYTES:]
            flight.batch.end_next(outcome)
            flight.batch.give_back()
        self._flights.clear()
        self.link.close()

    def _outcome_of(self, number: int, flight: _Flight, ended: Exit) -> Outcome:
        """For the call that was next in its batch when the host exited."""
        if flight.last_answer:
            return flight.last_answer
        if self._lacks:
            return shortage.outcome(self._lacks)
        if ended.cause == spawning.SHORTAGE:
            return ended.outcome()
        if not flight.has_begun:
            if ended.cause in (spawning.STOPPED, spawning.LEASE_LOST):
                return Outcome(outcomes.UNSTARTED)
            lacks_folder = ended.cause == spawning.NOT_STARTED and self.kind.folder
            if self.kind.is_own and not (self._is_loading or lacks_folder):
                return shortage.outcome(f"a handler host {_describe(ended)}")
        if ended.cause == spawning.TIMEOUT and not flight.is_culprit:
            ended = ended._replace(cause=spawning.STOPPED)  # It was stopped over another call.
        elif ended.cause == spawning.TIMEOUT and flight.was_idle:
            ended = ended._replace(cause=spawning.IDLE)
        elif (
            ended.cause == spawning.LEASE_LOST and flight.backstop <= self._kill_at + _STEP_SECONDS
        ):
            ended = ended._replace(cause=spawning.TIMEOUT)
        outcome = ended.outcome()
        # It retired, or ended over an earlier call. But a shared host's crash fails all it has.
        is_excused = not ended.cause and (not ended.fault or self.kind.in_flight == 1)
        if is_excused and self._has_answered and self.link.is_unread(number):
            return Outcome(outcomes.UNSTARTED)
        if outcome.kind == outcomes.SUCCEEDED:  # The host exited with 0, but never answered.
            outcome = outcome._replace(kind=outcomes.FAILED, fault="exit:0")
        if outcome.fault in (spawning.TIMEOUT, "exit:0") and self.link.is_unread(number):
            return outcome._replace(stderr=b"reliq: the handler never read it from its stdin\n")
        if outcome.fault == spawning.TIMEOUT and not self._has_answered:
            return outcome._replace(stderr=outcome.stderr + self.link.silence_hint)
        return outcome


def _with_output(batch: Batch, outcome: Outcome, last_words: bytes) -> Outcome:
    if batch.output is None and last_words and not outcome.stderr:
        return outcome._replace(stderr=last_words)
    return batch.after_output(outcome)


def _describe(ended: Exit) -> str:
    last_line = last_error_line(ended.stderr)[:200]
    return f"ended with {ended.fault or 'exit:0'}" + (last_line and f" ({last_line})")
