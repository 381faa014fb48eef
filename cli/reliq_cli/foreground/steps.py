"""Running a step's command, and retrying it in place."""

import os
import sys
import time
from collections.abc import Sequence

from reliq_cli.foreground.foreground import Foreground
from reliq_cli.output import streams
from reliq_cli.process import spawning
from reliq_cli.process.environment import STEP_RUN
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, StepRequest
from reliq_store.features.steps.model import StepRow
from reliq_store.model import limits
from reliq_store.model.text import quoted
from reliq_store.model.times import roughly
from reliq_store.policy import retry
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import FOREVER
from reliq_store.storage.database import Database
from reliq_store.storage.outages import record_ending

# A step outlives its killed script, which was its reader, by half a second. If it succeeds
# meanwhile, the next attempt needs all of its output.
_OUTLASTS_READER = 2.0


class StepRun:
    def __init__(
        self,
        database: Database,
        request: StepRequest,
        argv: Sequence[str],
        policy: Policy,
        stdin: bytes | None,
        *,
        keeps: bool,
    ) -> None:
        self._database, self._request, self._policy = database, request, policy
        # What a failed run printed must not end up in a `$(...)`, as a skip would not print it.
        is_watched = os.isatty(1) or streams.outputs_are_joined()
        self._captures = keeps and bool(policy.retries) and not is_watched
        output: spawning.Output = spawning.KEEP_AND_SHOW if keeps else spawning.INHERIT
        self._spawn = Spawn(
            argv,
            {},
            stdin=stdin,
            output=spawning.KEEP_AND_SHOW_STDERR if self._captures else output,
            stdout_limit=limits.BODY_BYTES,
            timeout=policy.timeout,
            keeps_whole=self._captures,
            outlasts_reader=_OUTLASTS_READER,
        )

    def until_over(self, step: StepRow) -> int:
        """Returns the last run's exit status."""
        failures = 0
        while True:
            ended, was_signalled = self._run(step)
            if ended.status == 0:
                return int(ended.stdout_error is not None)
            failures += 1
            if was_signalled or not self._may_retry(ended, failures):
                return ended.status
            delay = retry.jittered_delay(self._policy, failures, os.urandom(1)[0] / 255)
            failure = f"step {quoted(step.name)} failed with {ended.fault}"
            streams.say(f"{failure}; retrying in {roughly(delay)}")
            step = self._database.write(checkpoints.next_run, self._request.place, step)
            time.sleep(delay)
            self._database.read(checkpoints.current_message, self._request.place)

    def _may_retry(self, ended: Exit, failures: int) -> bool:
        policy = self._policy
        if ended.cause in (spawning.NOT_STARTED, spawning.SHORTAGE) or ended.lost_reader:
            return False
        has_retries = policy.retries == FOREVER or failures <= policy.retries
        return has_retries and retry.is_retried(policy, str(ended.fault))

    def _run(self, step: StepRow) -> tuple[Exit, bool]:
        env = {
            "RELIQ_STEP": step.name,
            "RELIQ_STEP_UID": step.uid,
            STEP_RUN: f"{step.position}-{step.token:016x}",
        }
        with Foreground(self._database, None) as running:
            ended = running.run(self._spawn._replace(env=env))
            ending = _ending(ended, was_signalled=bool(running.signal))
            record_ending(
                lambda: self._database.write(checkpoints.finish, self._request.place, step, ending),
                f"step {quoted(step.name)} ran ({ended.fault or 'succeeded'})",
            )
        if self._captures:
            stream = sys.stderr if ended.status else sys.stdout
            stream.buffer.writelines(ended.whole(1))
            stream.flush()
        if ended.cause == spawning.SHORTAGE:
            streams.complain(ended.why_not_started)
        elif ended.cause == spawning.TIMEOUT:
            streams.complain(f"step {quoted(step.name)} timed out")
        return ended, bool(running.signal)


def _ending(ended: Exit, *, was_signalled: bool) -> Ending:
    is_cut = len(ended.stdout) > limits.BODY_BYTES or ended.stdout_was_closed
    stdout = ended.stdout[-(limits.OUTPUT_BYTES if is_cut else limits.BODY_BYTES) :]
    if ended.status == 0:
        return Ending("done", None, stdout, ended.stderr, is_cut)
    has_started = ended.cause not in (spawning.NOT_STARTED, spawning.SHORTAGE)
    if was_signalled or ended.cause == spawning.SHORTAGE:
        return Ending("interrupted", ended.fault, stdout, ended.stderr, is_cut, has_started)
    return Ending("failed", ended.fault, stdout, ended.stderr, is_cut, has_started)
