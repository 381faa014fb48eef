"""Running a step's command, and retrying it in place."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import count

from reliq_cli.foreground import readings
from reliq_cli.foreground.attempt import Attempt, Foreground, Terms
from reliq_cli.foreground.stdin import Stdin
from reliq_cli.foreground.stdout import Stdout
from reliq_cli.output import streams
from reliq_cli.process import enclosing, masking, spawning
from reliq_cli.process.spawning import Spawn
from reliq_store import lazy
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, Place
from reliq_store.features.steps.model import StepRow
from reliq_store.model import limits
from reliq_store.model.text import quoted
from reliq_store.model.times import roughly
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.ci import withheld
    from reliq_store.features.variables import needs
    from reliq_store.storage import waiter

# A step outlives its failed script, which was its reader, by half a second. If it succeeds
# meanwhile, the next attempt needs all of its output.
_OUTLASTS_READER = 2.0


class StepRun(NamedTuple):
    database: Database
    place: Place
    argv: Sequence[str]
    policy: Policy
    masked_names: Sequence[str]
    keeps_output: bool
    report: "reporting.Report | None" = None

    def until_over(self, step: StepRow, stdin: Stdin, stdout: Stdout) -> int:
        """Returns the last run's exit status."""
        stdin.is_compared = True
        with Foreground(self.database, None, stdin, stdout, self.report) as foreground:
            for failures in count():
                may_repeat = retry.may_follow(self.policy, failures)
                ran = self._run(foreground, step, may_repeat=may_repeat)
                if not (may_repeat and self._is_retried(ran, step)) or foreground.signal:
                    break
                foreground.withhold_output()
                delay = retry.jittered_delay(self.policy, failures + 1, os.urandom(1)[0] / 255)
                failure = f"step {quoted(step.name)} failed with {ran.ended.fault}"
                streams.say(f"{failure}; retrying in {roughly(delay)}")
                step = self.database.write(checkpoints.next_run, self.place, step, ran.ended.fault)
                self._pause(foreground, delay)
                if foreground.signal:
                    return 128 + foreground.signal
        return foreground.status

    def _pause(self, foreground: Foreground, seconds: float) -> None:
        """Raises once the script's attempt is over."""
        deadline = Deadline(seconds)
        while not foreground.signal:
            foreground.pause(deadline.at_most(waiter.POLL_SECONDS))
            self.database.read(checkpoints.current_message, self.place)
            if not deadline.left():
                return

    def _is_retried(self, ran: Attempt, step: StepRow) -> bool:
        if not ran.ended.status or ran.ended.cause in (spawning.NOT_STARTED, spawning.SHORTAGE):
            return False
        if ran.why_not_again:
            streams.complain(f"step {quoted(step.name)} is not retried: {ran.why_not_again}")
        return not ran.why_not_again and retry.is_retried(self.policy, str(ran.ended.fault))

    def _spawn(self, step: StepRow) -> Spawn:
        return Spawn(
            self.argv,
            enclosing.inside(step) | masking.with_names(self.masked_names),
            output=spawning.KEEP_AND_SHOW if self.keeps_output else spawning.INHERIT,
            stdout_limit=limits.BODY_BYTES,
            timeout=self.policy.timeout,
            idle_timeout=self.policy.idle_timeout,
            outlasts_reader=_OUTLASTS_READER if self.keeps_output else 0,
        )

    def _run(self, foreground: Foreground, step: StepRow, *, may_repeat: bool) -> Attempt:
        terms = Terms(is_revoked=partial(checkpoints.is_over, place=self.place))
        ran = foreground.attempt(partial(self._spawn, step), terms, may_repeat=may_repeat)
        ending = _ending(ran, foreground)
        if not self.keeps_output:
            ending = Ending(ending.state, ending.fault, has_started=ending.has_started)
        if ending.state == "done":
            ending = ending._replace(stdin=readings.taken(foreground.stdin))
            added = self.report.additions() if self.report else None
            is_result = ending.is_masked and foreground.stdout.is_result and not ending.is_cut
            if added or is_result or ran.ended.announced:
                save = partial(needs.save, self.database)
                result = ran.ended.stdout if is_result else None
                added = withheld.set_aside(added, ran.ended, save, result)
            ending = ending._replace(additions=added)
        foreground.record(
            lambda: self.database.write(checkpoints.finish, self.place, step, ending),
            f"step {quoted(step.name)} ran ({ran.ended.fault or 'succeeded'})",
        )
        if ran.ended.cause == spawning.SHORTAGE:
            streams.complain(ran.ended.why_not_started)
        elif ran.ended.cause == spawning.TIMEOUT:
            streams.complain(f"step {quoted(step.name)} timed out")
        elif ran.ended.cause == spawning.IDLE:
            streams.complain(f"step {quoted(step.name)} was stopped, as it printed nothing")
        return ran


def _ending(ran: Attempt, foreground: Foreground) -> Ending:
    ended, outcome = ran.ended, ran.outcome
    is_cut = len(ended.stdout) > limits.BODY_BYTES or foreground.stdout.lacks_end(ended)
    stdout = outcome.stdout[-limits.OUTPUT_BYTES :] if is_cut else outcome.stdout
    if ended.status == 0:
        return Ending("done", None, stdout, outcome.stderr, is_cut, is_masked=outcome.is_masked)
    has_started = ended.cause not in (spawning.NOT_STARTED, spawning.SHORTAGE)
    if foreground.signal or ended.cause == spawning.SHORTAGE:
        return Ending("interrupted", ended.fault, stdout, outcome.stderr, is_cut, has_started)
    return Ending("failed", ended.fault, stdout, outcome.stderr, is_cut, has_started)
