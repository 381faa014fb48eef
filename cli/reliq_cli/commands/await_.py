"""`await`: wait for a message, or for messages to finish, inside a script."""

from itertools import chain

from reliq_cli.arguments.declarations import Call, command, option, optional, repeated
from reliq_cli.arguments.policies import parse_id_list
from reliq_cli.commands.pauses import STEP_NAME, wait_out
from reliq_cli.output import streams
from reliq_store.features.steps.waiting import TIMEOUT, Wait
from reliq_store.model.errors import InvalidInput, ReliqError, Unavailable
from reliq_store.model.text import check_label, check_queue, quoted
from reliq_store.model.times import parse_duration
from reliq_store.queue.drafts import check_ids


class AwaitCall(Call):
    queue = optional("QUEUE", "Take the next message there, and print its body.", check_queue)
    key = option("--key", "K", "Only one with this key.", lambda text: check_label(text, "key"))
    ids = repeated("--ids", "IDS", "Wait for these messages to finish instead.", parse_id_list)
    timeout = option("--timeout", "DUR", "Give up after this long, and exit 75.", parse_duration)
    name = STEP_NAME


@command(
    "await",
    examples=[
        'answer=$(reliq await approvals --key "$tag" --timeout 2d)',
        'reliq await --ids "$parts"',
    ],
)
def await_(call: AwaitCall) -> None:
    """Wait for a message, inside a script.

    It takes the next message of QUEUE, sent before or after. Without --key, it takes only one that
    has no key. A later attempt prints the same body at once.

    With --ids it waits for those messages to finish, and exits 1 unless all are done.

    Under a worker, an await that has waited 5 seconds suspends the script: it is killed, and a
    worker starts it from the top when the wait is over. That spends no retry.
    """
    if (call.queue is None) != bool(call.ids):
        raise InvalidInput("say what to await, with either QUEUE or --ids")
    if call.key is not None and call.queue is None:
        raise InvalidInput("--key chooses among the messages of a QUEUE", remedy="drop it")
    ids = check_ids(chain(*call.ids)) if call.ids else ()
    wait = Wait(call.timeout, None, call.queue, call.key, ids)
    step, body, *_ = wait_out(call, "await", wait, call.name)
    if step.fault == TIMEOUT:
        raise Unavailable(f"{quoted(step.name)} timed out", remedy="a replay waits again")
    if step.fault:
        failed = step.fault.partition(":")[2]
        raise ReliqError(f"message {failed} did not succeed", remedy=f"see reliq inspect {failed}")
    streams.write_bytes(body or b"")
