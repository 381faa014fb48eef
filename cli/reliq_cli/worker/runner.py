"""Runs handlers and policy services of every kind side by side, and gathers how they end."""

import json
import select
import time
from collections.abc import Collection, Iterable, Sequence

from reliq_cli.process import spawning
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.guardian.job import NEVER
from reliq_cli.process.signals import poll_timeout
from reliq_cli.worker import policy_wire
from reliq_cli.worker.handlers import host as child
from reliq_cli.worker.handlers import requests
from reliq_cli.worker.handlers.host_client import Child
from reliq_cli.worker.handlers.shell import spawn_for
from reliq_cli.worker.prefetch import Pace
from reliq_store.dispatch.claim import Claim
from reliq_store.dispatch.leases import Ending
from reliq_store.messages.policy_requests import Answer, Question
from reliq_store.model import limits
from reliq_store.model import rows as model
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import Outcome, Record
from reliq_store.policy.handlers import Handler

QUESTIONS_AT_ONCE = 4
_QUESTION_SECONDS = 10.0
_FAREWELL_SECONDS = 2.0


class Runner:
    def __init__(
        self, guardian: Guardian, location: str, own_handler: Handler | None = None
    ) -> None:
        self._guardian = guardian
        self._location = location
        self._own_handler = own_handler
        self._commands: dict[int, Record] = {}  # by job, as are the next two
        self._children: dict[int, Child] = {}
        self._questions: dict[int, Question] = {}
        self._idle: list[Child] = []
        self.pace = Pace()
        self.endings: list[Ending] = []
        self.answers: list[tuple[Record, Answer | str]] = []

    @property
    def asking(self) -> int:
        return len(self._questions)

    @property
    def working(self) -> int:
        return len(self._commands) + len(self._busy_children()) - self.asking

    def _busy_children(self) -> list[Child]:
        return [each for each in self._children.values() if each.is_busy]

    def _held_by_job(self) -> dict[int, list[Record]]:
        held = {job: [record] for job, record in self._commands.items()}
        for each in self._busy_children():
            held[each.job] = [claim.record for claim in each.pending] + [r for r, _ in each.ended]
        return {job: records for job, records in held.items() if job not in self._questions}

    def held(self) -> list[Record]:
        return [record for records in self._held_by_job().values() for record in records]

    def start(self, batch: Sequence[Claim], lease_ends: float) -> None:
        try:
            self._start(batch, lease_ends, None)
        except InvalidInput as error:
            failure = spawning.not_started(error, "the command").outcome()
            self.endings.append((batch[0].record, failure))

    def ask(self, question: Question) -> None:
        body, content_type = policy_wire.encode(question)
        terms = question.policy._replace(timeout=_QUESTION_SECONDS, reply_to=None)
        asking = Claim(question.record, body, terms, question.policy.policy)
        self._questions[self._start([asking], NEVER, content_type)] = question

    def _start(self, batch: Sequence[Claim], lease_ends: float, content_type: str | None) -> int:
        first = batch[0]
        handler = first.handler
        assert handler
        if handler.is_python:
            host = self._child(handler.spec, handler.folder)
            host.begin(batch, [requests.python_request(claim) for claim in batch], lease_ends)
        elif handler.is_url:
            host = self._child(child.HTTP, "/")
            request = requests.http_request(first, content_type, self._is_declared(first))
            host.begin(batch, [request], lease_ends)
        else:
            job = self._guardian.start(spawn_for(first, self._location), lease_ends)
            self._commands[job] = first.record
            return job
        return host.job

    def _is_declared(self, claim: Claim) -> bool:
        """A queue's secrets go only to URLs that it names, not a message's or an answer's."""
        policy, options = claim.policy, json.loads(claim.record.options or "{}")
        named = [self._own_handler, policy.handler]
        named += [] if "policy" in options else [policy.policy]
        named += [] if "fallback" in options else policy.fallback
        named += [] if "alternate" in options else policy.alternates().values()
        return claim.handler in named

    def _child(self, kind: str, folder: str) -> Child:
        for each in self._idle:
            if each.identity == (kind, folder):
                self._idle.remove(each)
                return each
        started = Child(self._guardian, kind, folder, self._location)
        self._children[started.job] = started
        return started

    def renew(self, lease_ends: float) -> None:
        for job in self._held_by_job():
            if job in self._children:
                self._children[job].renew(lease_ends)
            else:
                self._guardian.renew(job, lease_ends)

    def stop(self, ids: Collection[int] | None = None, *, at_once: bool = False) -> None:
        """Stops the handlers of these messages; or with None, all that is running."""
        for job, record in self._commands.items():
            if ids is None or (record.id in ids and job not in self._questions):
                self._guardian.stop(job, at_once=at_once)
        for each in self._busy_children():
            is_named = ids and any(claim.record.id in ids for claim in each.pending)
            if ids is None or (is_named and each.job not in self._questions):
                each.stop(at_once=at_once)

    def wait(self, deadline: float, also: Iterable[int | None] = ()) -> None:
        """Returns when something happens, one of `also` is readable, or at the deadline."""
        busy = self._busy_children()
        poller = select.poll()
        channels = [each.channel.fileno() for each in busy if each.channel.is_open]
        for descriptor in (self._guardian.fileno(), *channels, *also):
            if descriptor is not None:
                poller.register(descriptor, select.POLLIN)
        ready = dict(poller.poll(poll_timeout(min([deadline, *(c.next_deadline() for c in busy)]))))
        for each in busy:
            each.attend()
            self._collect(each)
        for kind, job, ended in self._guardian.events() if self._guardian.fileno() in ready else ():
            if kind == "exited" and job in self._commands:
                self._deliver(job, [(self._commands.pop(job), ended.outcome())])
            elif kind == "exited":
                gone = self._children.pop(job)
                if gone in self._idle:
                    self._idle.remove(gone)
                gone.exited(ended)
                self._deliver(job, gone.ended)

    def _collect(self, each: Child) -> None:
        if each.is_busy and not each.is_overdue:
            return
        ended, each.ended = each.ended, []
        if each.job not in self._questions and each.identity[0] != child.HTTP:
            self.pace.observe(len(ended), each.began_at, overran=each.is_overdue)
        self._deliver(each.job, ended)
        if each.is_busy:
            return
        each.renew(NEVER)
        if not each.is_reusable:
            each.stop()
            return
        self._idle.append(each)

    def dismiss_children(self) -> None:
        """Lets them exit by themselves, so that handlers' files are flushed and atexit runs."""
        for each in self._idle:
            each.channel.close()
        give_up_at = time.monotonic() + _FAREWELL_SECONDS
        while self._children and time.monotonic() < give_up_at:
            self.wait(give_up_at)

    def _deliver(self, job: int, ended: list[Ending]) -> None:
        if job not in self._questions:
            self.endings += ended
        elif ended:
            question = self._questions.pop(job)
            self.answers.append((question.record, _read_answer(question, ended[0][1])))


def _read_answer(question: Question, outcome: Outcome) -> Answer | str:
    if outcome.fault == spawning.TIMEOUT:
        return f"took over {_QUESTION_SECONDS:g}s (timeout)"
    if outcome.kind != model.SUCCEEDED:
        last_words = outcome.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return f"failed with {outcome.fault or outcome.kind}" + (last_words and f" ({last_words})")
    document = outcome.stdout if outcome.result is None else outcome.result
    if len(document) > limits.OUTPUT_BYTES:
        return "answered nonsense: more than 64 KiB"
    return policy_wire.decode(question.policy.policy_format, document)
