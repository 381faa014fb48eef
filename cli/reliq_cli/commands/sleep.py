"""`sleep`: wait until a deadline, inside a script."""

from reliq_cli.arguments.declarations import Call, command, option, optional
from reliq_cli.commands.pauses import STEP_NAME, wait_out
from reliq_store.features.steps.waiting import Wait
from reliq_store.model.dates import parse_time
from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import parse_duration


class SleepCall(Call):
    duration = optional("DUR", "How long, such as 90s or 2h.", parse_duration)
    until = option("--until", "TIME", "Until this time, in ISO 8601.", parse_time)
    name = STEP_NAME


@command("sleep", examples=["reliq sleep 2h", "reliq sleep --until 2030-01-31T09:00"])
def sleep(call: SleepCall) -> None:
    """Wait until a deadline, inside a script.

    The deadline is fixed at the first call, so a later attempt waits only for what is left.

    Under a worker, a sleep of over 60 seconds suspends the script: it is killed, and a worker
    starts it from the top at the deadline. That spends no retry. Finished steps are skipped.
    """
    if (call.duration is None) == (call.until is None):
        raise InvalidInput("say how long to sleep, with either DUR or --until")
    wait_out(call, "sleep", Wait(call.duration, call.until), call.name)
