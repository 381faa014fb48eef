"""`step`: run a command as a checkpoint inside a script."""

import os

from reliq_cli.arguments.declarations import Option, OptionGroup, argument, command, option, switch
from reliq_cli.arguments.options import ASSUME_SAME, CMD, INPUT
from reliq_cli.commands.attempting import StdoutOptions
from reliq_cli.commands.scripts import open_script, skip
from reliq_cli.commands.storing import MaskOption, WorkerEnvOption, for_later
from reliq_cli.output.streams import say
from reliq_cli.process import environment, fingerprinting
from reliq_store import lazy
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import StepRequest
from reliq_store.features.steps.model import StepRow
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import StoredCommand, working_folder
from reliq_store.model.text import check_name
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import BACKOFFS, parse_settings
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.foreground import readings, steps
    from reliq_cli.foreground import stdin as stdins
    from reliq_cli.process import masking

_SECTION = "Retries of this step"
_RETRY_OPTIONS: tuple[Option[object], ...] = (
    Option("--retries", "N|forever", "N retries are N+1 runs. Default: 0.", section=_SECTION),
    Option("--interval", "DUR", "The wait before the first retry. Default: 1s.", section=_SECTION),
    Option("--backoff", "KIND", "How the wait grows.", choices=BACKOFFS, section=_SECTION),
    Option("--retry-on", "GLOB", "Retry only these faults.", repeatable=True, section=_SECTION),
    Option("--timeout", "DUR", "The limit on each run, which then exits 124.", section=_SECTION),
    Option("--idle-timeout", "DUR", "Likewise, on a time with no output.", section=_SECTION),
)


def _parse_text(text: str) -> str:
    if not text.strip():
        raise InvalidInput("it is empty", remedy="is a variable unset?")
    return text


class StepCall(StdoutOptions, MaskOption, WorkerEnvOption):
    name = argument("NAME", "By which the next attempt knows it.", check_name)
    argv = CMD
    undo = option("--undo", "COMMAND", "A shell command that reverses it.", _parse_text)
    input = INPUT
    creates = option("--creates", "PATH", "Run it again if this is gone.", _parse_text)
    at_most_once = switch(
        "--at-most-once", "Never start it again, even after a crash or a failure."
    )
    any_args = switch(
        "--any-args", "Skip it even if it succeeded with other arguments, or elsewhere."
    )
    assume_same = ASSUME_SAME
    no_output = switch("--no-output", "Keep none of its output.")
    stdin = switch("--stdin", "Read all of stdin first, whatever the command reads.")
    policy = OptionGroup(_RETRY_OPTIONS)


@command(
    "step",
    examples=[
        "tag=$(reliq step build -- ./build.sh)",
        "reliq step stage --undo ./unstage.sh -- ./stage.sh",
        "reliq step publish --retries 5 -- ./publish.sh",
    ],
)
def step(call: StepCall) -> int:
    """Run a command as a checkpoint inside a script.

    The script must run as a message: under reliq retry, run, schedule or a worker. Each attempt
    runs it from the top. A step that has succeeded is skipped, and prints the same stdout again.
    It runs again if the stdin that it read has changed, or a file of --input, and so do the steps
    that followed it. Code between steps runs on every attempt. Variables are not compared, so
    give the command those that matter as arguments.

    It exits with the command's status. Exit 4 if the step succeeded with other arguments or in
    another folder, or if the attempt is over.
    """
    policy = _policy(call)
    needs_output = call.destination() == "result"
    with open_script(call, "step") as (database, place):
        work = fingerprinting.in_script(
            fingerprinting.of_command(call.argv, call.input, database.location)
        )
        stdin = stdins.of_call(reads_first=True) if call.stdin else None
        request = StepRequest(
            place,
            call.name,
            work=work._replace(stdin=None) if stdin else work,
            assume_same=call.assume_same,
            any_arguments=call.any_args,
            at_most_once=call.at_most_once,
            undo=_undo(call, database),
            has_lost_result=call.creates is not None and not os.path.exists(call.creates),
            needs_output=needs_output,
        )
        reached = checkpoints.start(database, request)
        if reached.to_compare:
            stdin = stdin or stdins.of_call()
            work = work._replace(stdin=readings.repeat(stdin, reached.to_compare, may_run=True))
            reached = checkpoints.start(database, request._replace(work=work))
        report = _report(call, reached.step) if environment.is_reported() else None

        def go_on() -> int:
            if reached.stdout is not None:
                return skip(database, reached, report, needs_output=needs_output)
            if report:
                report.collect_additions()
            keeps = not call.no_output
            run = steps.StepRun(database, place, call.argv, policy, call.mask, keeps, report)
            return run.until_over(reached.step, stdin or stdins.of_call(), call.stdout())

        if reached.remark and reached.stdout is None:
            say(reached.remark)
        return report.around(go_on, is_skip=reached.stdout is not None) if report else go_on()


def _report(call: StepCall, step: StepRow) -> "reporting.Report":
    masked = masking.with_names(call.mask)
    return reporting.Report(call.argv, masked, step=step, keeps_output=not call.no_output)


def _policy(call: StepCall) -> Policy:
    if not call.argv[0]:
        raise InvalidInput("the command's name is empty", remedy="is a variable unset?")
    policy = Policy(retries=0, interval=1)._replace(**parse_settings(call.policy, working_folder))
    if policy.retries and call.at_most_once:
        raise InvalidInput("an --at-most-once step can't have --retries", remedy="drop one of them")
    return policy


def _undo(call: StepCall, database: Database) -> StoredCommand | None:
    if call.undo is None:
        return None
    argv = ["/bin/sh", "-c", call.undo]
    undo = environment.capture(argv, (), None, database.location, keep_env=False, any_host=False)
    return for_later(call, database, undo)
