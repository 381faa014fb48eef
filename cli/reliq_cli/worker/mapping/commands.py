"""How the command of each item of a `map` is started, and what is noted when it ends."""

import os
import shlex
import time
from collections.abc import Callable, Mapping
from itertools import count

from reliq_cli.handlers import shell
from reliq_cli.handlers.call import Call
from reliq_cli.handlers.pool import Commands
from reliq_cli.output import safety
from reliq_cli.process import destination, enclosing, environment
from reliq_cli.process.spawning import RECALLED, Exit, Spawn
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.template import Template
from reliq_store import lazy
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.steps.requests import IN_BATCH, OWN_BATCH
from reliq_store.model import limits
from reliq_store.model.fingerprints import Fingerprint, digest
from reliq_store.model.outcomes import Outcome
from reliq_store.model.text import to_json
from reliq_store.model.times import micros
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.worker.mapping import additions, keys


class ItemCommands(Commands):
    def __init__(
        self,
        database: Database,
        request: MapRequest,
        template: Template,
        env: Mapping[str, str],
        script: enclosing.Script | None,  # that the items' steps belong to
        *,
        is_verbose: bool,
    ) -> None:
        super().__init__(database.location)
        self._database, self._template, self._env = database, template, env
        self._is_named, self._script = request.name is not None, script
        self._stdout_is_log = not request.needs_output and destination.of_stdout() == "log"
        self._is_verbose = is_verbose
        self.show: Callable[[str], None] | None = None  # a command, as it starts
        self.slots = 0  # Not 0: the guardian is given commands ahead, and runs this many at once.
        # By message: the slot and start of what runs, the unfinished jobs, and what is unrecorded.
        self._running: dict[int, tuple[int, float]] = {}
        self.jobs: dict[int, Job] = {}
        self.exits: dict[int, Exit] = {}
        self.works: dict[int, Fingerprint] = {}
        self.scopes: dict[str, str] = {}  # by key, for items that go on from earlier steps
        self.additions: additions.ItemAdditions | None = None

    @property
    def can_wait_for_slots(self) -> bool:
        """Not if a command must know its slot, or be shown as it starts."""
        return not (self._is_verbose or "%" in self._template.places)

    def script_in(self, job: Job) -> enclosing.Script | None:
        """The enclosing one, as the job's steps see it. With other --input they are other steps."""
        if self._script is None:
            return None
        parts = job.keys, [work.inputs for work in job.works]
        items, inputs = (digest(to_json(part).encode())[:16] for part in parts)
        mark = IN_BATCH * (self._is_named and len(job.keys) > 1)
        script = self._script.in_item(f"{items}.{inputs}{mark}")
        return script._replace(items=self.scopes.get(job.keys[0], script.items))

    def spawn(self, call: Call) -> Spawn:
        job, slot = self.jobs[call.message.id], self._take_slot(call.message.id)
        if call.handler == OWN_COMMAND:
            env = environment.of_attempt(call.message, self._database.location)
            argv = self._template.argv(job.items, job.numbers[0], slot)
            spawn = shell.limited(call, argv, env)
            if self._is_verbose and self.show:
                self.show(as_shell(argv))
        else:
            spawn = super().spawn(call)
        env = environment.of_callers_attempt(spawn.env, self._database)
        if script := self.script_in(job):
            env = script.in_attempt(call.message.id, call.message.attempts).adopting(env)
        elif self._is_named and len(job.keys) > 1:  # Its first item may lead other batches too.
            receipt = call.message.receipt
            env |= enclosing.Script(receipt, OWN_BATCH + job.batch + IN_BATCH).beside(receipt)
        if self.additions:
            env = {**env, **self.additions.variables(call.message.id)}
        return spawn._replace(
            env={**env, **self._env},
            stdin=job.items[0] + b"\n" if self._template.has_rows else spawn.stdin,
            keeps_whole=True,
            result_limit=limits.BODY_BYTES if self._is_named else 0,
            stdout_is_log=self._stdout_is_log,
            leaves_running=True,
            slots=self.slots,
        )

    def _take_slot(self, message_id: int) -> int:
        slot = 1
        if "%" in self._template.places:
            taken = {slot for each, (slot, _) in self._running.items() if each != message_id}
            slot = next(n for n in count(1) if n not in taken)
        self._running[message_id] = slot, time.monotonic()
        return slot

    def outcome(self, call: Call, ended: Exit) -> Outcome:
        self.exits[call.message.id] = ended
        _, sent_at = self._running.pop(call.message.id)
        started_at, ended_at = ended.span or (sent_at, sent_at)
        call.message.started_at = (call.message.started_at or 0) + micros(started_at - sent_at)
        if (job := self.jobs.get(call.message.id)) and ended.cause != RECALLED:
            job.seconds = round(ended_at - started_at, 3)
        if job and self._is_named and not ended.status:
            for message_id, item, work in zip(job.ids, job.items, job.works, strict=True):
                if left := keys.as_left(item, work):
                    self.works[message_id] = left
        if self.additions:
            self.additions.collect(call.message, ended)
        outcome = ended.outcome()
        return outcome._replace(final=True, reason=ended.why_final) if ended.why_final else outcome


def as_shell(argv: list[str]) -> str:
    """One line that bash would read as these arguments, and that can't act on a terminal."""

    def word(text: str) -> str:
        if safety.one_line(text) == text:
            return shlex.quote(text)
        return "$'" + repr(b'"' + os.fsencode(text))[3:]

    return " ".join(map(word, argv))
