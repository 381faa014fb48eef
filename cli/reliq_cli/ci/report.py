"""One call's report. It has one under a CI service, with --junit, or inside a call that has one.

    report = Report(argv, name=label, junit=path, store=location)
    return report.around(work)      # `work` tells it of each attempt, or of each item

The outermost call speaks to the service. Those inside it hand their cases on, in its journal.
"""

import os
import time
from _blake2 import blake2b
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing

from reliq_cli.ci import additions, job_log, journal
from reliq_cli.ci.additions import Copies
from reliq_cli.ci.cases import Case, Failure
from reliq_cli.ci.summary import Summary
from reliq_cli.output.streams import complain
from reliq_cli.process import spawning
from reliq_cli.process.masking import Masking
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store import lazy
from reliq_store.features.steps.additions import Additions
from reliq_store.features.steps.model import StepRow
from reliq_store.model import outcomes, secrets, stderr
from reliq_store.model.errors import ReliqError
from reliq_store.model.outcomes import Outcome

with lazy.imports():
    from reliq_cli.ci import junit as junits

_QUOTED_LINES = 40
_NAME_CHARACTERS = 1000


class Report:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str | None],
        *,
        name: object = None,
        step: StepRow | None = None,
        junit: str | None = None,
        store: str = "",
        keeps_output: bool = True,
    ) -> None:
        """`env` is what the command gets over this process's variables."""
        self._service, self._enclosing = job_log.service(), journal.enclosing()
        self._masking, self._announced = Masking(env, argv), list[bytes]()
        self._keeps_output = keeps_output
        if step:
            self._own = Case("step", f"{step.message_id}.{step.position}", self._name(step.name))
        else:
            key = _digest(os.fsencode(repr((name, argv))))
            self._own = Case("command", key, self._name(str(name or _program(argv))))
        self._junit = junits.JUnit(junit, store, self._own.name) if junit else None
        self._is_outermost = not (step or self._enclosing)
        self._summary, self._stack = Summary(), ExitStack()
        self.value_files = self._service.value_files if self._service else ()
        self._copies = Copies(self.value_files)
        self._started_at = time.monotonic()
        self._has_lost_values = False
        self._outcome: Outcome | None = None  # of the last attempt

    def around(self, work: Callable[[], int], *, is_skip: bool = False) -> int:
        """Returns the exit status: that of `work`, but never 0 if something asked for is lost."""
        with self._stack:
            if self._junit:
                self._stack.enter_context(closing(self._junit))
            inner = self._open_journal() if self._junit or self._is_outermost else None
            if self._service and self._enclosing and self._own.kind == "step":
                title = self._own.name + " (skipped)" * is_skip
                self._stack.enter_context(job_log.group(self._service, title))
            started_at = time.monotonic()
            try:
                status = work()
            except (ReliqError, OSError) as error:
                failure = Failure("error", self._name(str(error)))
                # `| head` ends a call quietly.
                self._conclude(
                    inner, None if isinstance(error, BrokenPipeError) else failure, started_at
                )
                raise
            finally:
                self.pass_on(self._copies)  # what undos have added
            status = status or int(self._has_lost_values)
            is_written = self._conclude(
                inner, Failure(f"exit:{status}") if status else None, started_at
            )
        return status or int(not is_written)

    def _open_journal(self) -> str | None:
        try:
            return self._stack.enter_context(journal.opened())
        except OSError as error:
            if self._junit:
                raise
            complain(f"its steps will not be reported: {error.strerror}")
            return None

    def watch(self, spawn: Spawn) -> Spawn:
        """At the start of an attempt."""
        self._started_at, self._masking = time.monotonic(), Masking(spawn.env, spawn.argv)
        # No quotation is worth a command's terminal, where a person can see its output anyway.
        if spawn.output == spawning.INHERIT and not (os.isatty(1) or os.isatty(2)):
            spawn = spawn._replace(output=spawning.MERGE_AND_SHOW)
        given = {name for name, value in spawn.env.items() if value != os.environ.get(name)}
        copies = {name: path for name, path in self._copies.env.items() if name not in given}
        return spawn._replace(env={**spawn.env, **copies})

    def note(self, ended: Exit, outcome: Outcome, *, is_log: bool) -> None:
        """At its end."""
        failure = self.failure_of(outcome, ended, is_log=is_log)
        self._own = self._own.after(time.monotonic() - self._started_at, failure)
        self.pass_on(self._copies)
        self._outcome = outcome

    def note_stdout_logged(self) -> None:
        """The last attempt's was no result after all, and has gone to stderr."""
        if self._outcome and (failure := self.failure_of(self._outcome, None, is_log=True)):
            self._own = self._own._replace(failures=[*self._own.failures[:-1], failure])

    def note_exit(self, ended: Exit, copies: Copies) -> None:
        self._announced += ended.secrets
        copies.may_be_written_later |= bool(ended.open_pipes)

    def failure_of(self, outcome: Outcome, ended: Exit | None, *, is_log: bool) -> Failure | None:
        """`outcome` is masked. Stdout is quoted only if it went to a log."""
        if ended:
            self.note_exit(ended, self._copies)
        if outcome.kind == outcomes.SUCCEEDED:
            return None
        streams = (outcome.stdout * is_log, outcome.stderr) if self._keeps_output else (b"", b"")
        error = stderr.last_error_line(streams[1]) or stderr.last_error_line(streams[0])
        lines = [line for each in streams for line in stderr.last_lines(each, _QUOTED_LINES)]
        return Failure(outcome.fault or outcome.kind, error, "\n".join(lines))

    def add_item(self, item: bytes, number: int, case: Case) -> None:
        """`case` is that of its job, and has no name yet."""
        name = self._name(os.fsdecode(item)) if self._junit or case.failures else ""
        key = _digest(self._own.key.encode() + item) if self._enclosing else ""
        case = case._replace(key=key, name=name)
        self._add(case)
        if self._junit:
            self._junit.add(case, number)

    def note_map(self, *, has_run: bool, is_empty: bool) -> None:
        """At its end. It is its own one attempt, unless it skipped every item."""
        self._own = self._own.after(time.monotonic() - self._started_at, None, int(has_run))
        if is_empty and self._junit:
            self._junit.add(self._own._replace(attempts=0, why_skipped="no items"))

    def collect_additions(self) -> None:
        """For work that is remembered."""
        self._stack.callback(self._copies.close)
        self._copies.make()

    def pass_on(self, copies: Copies) -> None:
        try:
            copies.pass_on()
        except OSError as error:
            self._has_lost_values = True
            complain(f"can't pass on the values that the command set for the job: {error.strerror}")

    def additions(self, copies: Copies | None = None) -> Additions | None:
        """All that the command has added during this call; or an item, to its own `copies`."""
        return (copies or self._copies).to_keep(self._masked if self._keeps_output else None)

    def write_again(self, kept: Additions | None, what: str, remedy: str) -> None:
        """For work that is skipped. Raises Conflict if it could not be kept."""
        if kept and self.value_files:
            files = {name: os.environ.get(name, "") for name in self.value_files}
            files = {name: path for name, path in files.items() if path} | self._copies.env
            additions.write_again(kept, files, what, remedy)
            self.pass_on(self._copies)

    def _masked(self, data: bytes) -> bytes:
        return self._masking.for_store(
            Outcome(outcomes.FAILED, stderr=data), self._announced
        ).stderr

    def _name(self, text: str) -> str:
        return self._masked(os.fsencode(text)).decode(errors="backslashreplace")[:_NAME_CHARACTERS]

    def _add(self, case: Case) -> None:
        self._summary.add(case)
        if self._enclosing:
            journal.append(self._enclosing, case)

    def _conclude(self, inner: str | None, failure: Failure | None, started_at: float) -> bool:
        """False if the JUnit file could not be written."""
        own = self._own
        if failure and not own.has_failed:
            own = own.after(0, failure, attempts=0)
        has_items = bool(self._junit and self._junit.counts)
        for case in journal.read(inner) if inner else ():
            self._add(case)
            if self._junit and case.kind != "command" and not has_items:
                self._junit.add(case)
        is_explained = own.failures and self._summary.counts[own.result]  # by a step or an item
        if own.kind == "step" or (not is_explained and (own.failures or self._enclosing)):
            self._add(own)
        if self._service and self._is_outermost:
            self._publish(own)
        if not self._junit:
            return True
        # A file must not look better than the call went, as when a script fails between steps.
        if not self._junit.counts or (own.failures and not self._junit.counts[own.result]):
            self._junit.add(own)
        try:
            self._junit.write(time.monotonic() - started_at)
        except ReliqError as error:
            complain(str(error))
            return False
        return True

    def _publish(self, own: Case) -> None:
        assert self._service
        if lines := [self._service.annotation(*each) for each in self._summary.annotations(own)]:
            job_log.write(2, "", *lines)  # The output may have ended inside a line.
        try:
            if markdown := self._summary.markdown(own):
                self._service.add_summary(markdown)
        except OSError as error:
            complain(f"the job's summary is not written: {error.strerror}")


def _program(argv: Sequence[str]) -> str:
    """And a file that follows it, as in `sh deploy.sh`. Any other word may be a secret."""
    return " ".join([secrets.program_in(argv), *filter(os.path.isfile, argv[1:2])])


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()
