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
from reliq_cli.worker.handlers import host, requests
from reliq_cli.worker.handlers.host_client import HostClient
from reliq_cli.worker.handlers.shell import spawn_for
from reliq_cli.worker.prefetch import Prefetch
from reliq_store.dispatch.claim import Claim
from reliq_store.dispatch.leases import Ending
from reliq_store.messages.policy_requests import PolicyAnswer, PolicyRequest
from reliq_store.model import limits, outcomes
from reliq_store.model.errors import InvalidInput
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.policy.handlers import Handler

POLICY_REQUESTS_AT_ONCE = 4
_POLICY_SERVICE_SECONDS = 10.0
_FAREWELL_SECONDS = 2.0


class Runner:
    def __init__(
        self, guardian: Guardian, location: str, own_handler: Handler | None = None
    ) -> None:
        self._guardian = guardian
        self._location = location
        self._own_handler = own_handler
        self._commands: dict[int, MessageRow] = {}  # by job, as are the next two
        self._hosts: dict[int, HostClient] = {}
        self._policy_requests: dict[int, PolicyRequest] = {}
        self._idle: list[HostClient] = []
        self.prefetch = Prefetch()
        self.endings: list[Ending] = []
        self.answers: list[tuple[MessageRow, PolicyAnswer | str]] = []

    @property
    def asking(self) -> int:
        return len(self._policy_requests)

    @property
    def running(self) -> int:
        return len(self._commands) + len(self._busy_hosts()) - self.asking

    def _busy_hosts(self) -> list[HostClient]:
        return [each for each in self._hosts.values() if each.is_busy]

    def _held_by_job(self) -> dict[int, list[MessageRow]]:
        held = {job: [message] for job, message in self._commands.items()}
        for each in self._busy_hosts():
            held[each.job] = [claim.message for claim in each.pending] + [r for r, _ in each.ended]
        return {job: messages for job, messages in held.items() if job not in self._policy_requests}

    def held(self) -> list[MessageRow]:
        return [message for messages in self._held_by_job().values() for message in messages]

    def start(self, batch: Sequence[Claim], lease_ends: float) -> None:
        try:
            self._start(batch, lease_ends, None)
        except InvalidInput as error:
            failure = spawning.not_started(error, "the command").outcome()
            self.endings.append((batch[0].message, failure))

    def ask(self, request: PolicyRequest) -> None:
        body, content_type = policy_wire.encode(request)
        terms = request.policy._replace(timeout=_POLICY_SERVICE_SECONDS, reply_to=None)
        asking = Claim(request.message, body, terms, request.policy.policy)
        self._policy_requests[self._start([asking], NEVER, content_type)] = request

    def _start(self, batch: Sequence[Claim], lease_ends: float, content_type: str | None) -> int:
        first = batch[0]
        handler = first.handler
        assert handler
        if handler.is_python:
            client = self._host(handler.spec, handler.folder)
            client.begin(batch, [requests.python_request(claim) for claim in batch], lease_ends)
        elif handler.is_url:
            client = self._host(host.HTTP, "/")
            request = requests.http_request(first, content_type, self._is_declared(first))
            client.begin(batch, [request], lease_ends)
        else:
            job = self._guardian.start(spawn_for(first, self._location), lease_ends)
            self._commands[job] = first.message
            return job
        return client.job

    def _is_declared(self, claim: Claim) -> bool:
        """A queue's secrets go only to URLs that it names, not a message's or an answer's."""
        policy, options = claim.policy, json.loads(claim.message.options or "{}")
        named = [self._own_handler, policy.handler]
        named += [] if "policy" in options else [policy.policy]
        named += [] if "fallback" in options else policy.fallback
        named += [] if "alternate" in options else policy.alternates().values()
        return claim.handler in named

    def _host(self, kind: str, folder: str) -> HostClient:
        for each in self._idle:
            if each.identity == (kind, folder):
                self._idle.remove(each)
                return each
        started = HostClient(self._guardian, kind, folder, self._location)
        self._hosts[started.job] = started
        return started

    def renew(self, lease_ends: float) -> None:
        for job in self._held_by_job():
            if job in self._hosts:
                self._hosts[job].renew(lease_ends)
            else:
                self._guardian.renew(job, lease_ends)

    def stop(self, ids: Collection[int] | None = None, *, at_once: bool = False) -> None:
        """Stops the handlers of these messages; or with None, all that is running."""
        for job, message in self._commands.items():
            if ids is None or (message.id in ids and job not in self._policy_requests):
                self._guardian.stop(job, at_once=at_once)
        for each in self._busy_hosts():
            is_named = ids and any(claim.message.id in ids for claim in each.pending)
            if ids is None or (is_named and each.job not in self._policy_requests):
                each.stop(at_once=at_once)

    def wait(self, deadline: float, also: Iterable[int | None] = ()) -> None:
        """Returns when something happens, one of `also` is readable, or at the deadline."""
        busy = self._busy_hosts()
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
                gone = self._hosts.pop(job)
                if gone in self._idle:
                    self._idle.remove(gone)
                gone.exited(ended)
                self._deliver(job, gone.ended)

    def _collect(self, each: HostClient) -> None:
        if each.is_busy and not each.is_overdue:
            return
        ended, each.ended = each.ended, []
        if each.job not in self._policy_requests and each.identity[0] != host.HTTP:
            self.prefetch.observe(len(ended), each.began_at, overran=each.is_overdue)
        self._deliver(each.job, ended)
        if each.is_busy:
            return
        each.renew(NEVER)
        if not each.is_reusable:
            each.stop()
            return
        self._idle.append(each)

    def dismiss_hosts(self) -> None:
        """Lets them exit by themselves, so that handlers' files are flushed and atexit runs."""
        for each in self._idle:
            each.channel.close()
        give_up_at = time.monotonic() + _FAREWELL_SECONDS
        while self._hosts and time.monotonic() < give_up_at:
            self.wait(give_up_at)

    def _deliver(self, job: int, ended: list[Ending]) -> None:
        if job not in self._policy_requests:
            self.endings += ended
        elif ended:
            request = self._policy_requests.pop(job)
            self.answers.append((request.message, _read_answer(request, ended[0][1])))


def _read_answer(request: PolicyRequest, outcome: Outcome) -> PolicyAnswer | str:
    if outcome.fault == spawning.TIMEOUT:
        return f"took over {_POLICY_SERVICE_SECONDS:g}s (timeout)"
    if outcome.kind != outcomes.SUCCEEDED:
        last_words = outcome.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return f"failed with {outcome.fault or outcome.kind}" + (last_words and f" ({last_words})")
    document = outcome.stdout if outcome.result is None else outcome.result
    if len(document) > limits.OUTPUT_BYTES:
        return "answered nonsense: more than 64 KiB"
    return policy_wire.decode(request.policy.policy_format, document)
