"""`receive`."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.options import QUEUE, TxOption, parse_count, parse_writable
from reliq_cli.commands import NOTHING_THERE
from reliq_cli.commands.opening import CommandListener, command_prefix, open_store
from reliq_cli.output import streams
from reliq_cli.output.documents import message_document
from reliq_store import lazy
from reliq_store.features.consumers import receiving
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict, InvalidInput, NotFound, ReliqError
from reliq_store.model.outcomes import Outcome
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import END_OF_TIME, parse_duration, parse_positive_duration
from reliq_store.queue import queues, throttling
from reliq_store.queue.claim import Claim
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline, outlast, record_ending
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.consumers import acks
    from reliq_store.features.transactions import staging
    from reliq_store.model import findings
    from reliq_store.queue import receipts


def _parse_wait(text: str) -> float | None:
    return None if text == "forever" else parse_duration(text)


class ReceiveCall(TxOption):
    queue = QUEUE
    limit = option("--limit", "N", "Take up to this many.", parse_count, short="-n", default="1")
    lease = option("--lease", "DUR", "How long it is yours. Default: 5m.", parse_positive_duration)
    wait = option("--wait", "DUR|forever", "Wait for the first message.", _parse_wait, default="0")
    ack = switch("--ack", "Acknowledge each message once it is printed.")
    raw = switch("--raw", "Print only the body. Needs --ack or a transaction.")
    body_to = option(
        "--body-to", "FILE", "Write the body there; print only the receipt.", parse_writable
    )
    json = switch("--json", "Print JSON lines, as it does by default.")


@command(
    "receive",
    examples=[
        "reliq receive mail --wait 30s",
        'receipt=$(reliq receive mail --body-to letter.eml) && reliq ack "$receipt"',
        "reliq receive mail --raw --ack > letter.eml",
    ],
)
def receive(call: ReceiveCall) -> int:
    """Lease the next message and print it.

    It prints a line of JSON with a receipt, for reliq ack, nack or extend. If the lease ends first,
    that is the fault crash, and the policy applies. Exit 3 if there is no message. --wait
    also outlasts an outage of the store; exit 75 if it is still out of reach at the end.

    In a transaction the message is held instead: commit acknowledges it, and rollback returns it.

    If the output can't be written, it exits 1 and gives the message back, spending no retry; in a
    transaction, it leaves that able only to roll back.
    """
    tx = call.transaction()
    _check_combination(call, tx)
    if tx is not None and call.lease is not None:
        streams.say(f"--lease is ignored in {tx}, which holds a message until it ends")
    lease = call.lease or receiving.DEFAULT_LEASE
    deadline, listener = Deadline(call.wait), CommandListener()
    # One that waits must open the real store, where the first message will arrive.
    create = call.wait != 0 and tx is None
    opened = partial(open_store, call, create=create, writes=True)
    with outlast(opened, deadline, listener.on_outage) as database:

        def take() -> list[Claim]:
            return receiving.receive(
                database, call.queue, limit=call.limit, lease=lease, wait=deadline.left(), tx=tx
            )

        if messages := outlast(take, deadline, listener.on_outage):
            _hand_over(call, database, tx, messages)
            return 0
        if not streams.quiet:
            streams.say(database.read(_why_nothing, call))
    return NOTHING_THERE


def _why_nothing(view: Snapshot, call: ReceiveCall) -> str:
    none = f"no message can be received from {quoted(call.queue)}"
    if queues.paused_until(view.queue(call.queue), view.now) == END_OF_TIME:
        resume = f"{command_prefix(call)} queue resume {findings.as_argument(call.queue)}"
        return f"{none}, as it is paused; to go on: {resume}"
    if throttle := throttling.allowance(view, call.queue, 1)[1]:
        return f"{none}: {throttle.why}"
    return f"no message is ready in {quoted(call.queue)}"


def _check_combination(call: ReceiveCall, tx: str | None) -> None:
    given = {"--raw": call.raw, "--body-to": call.body_to is not None, "--json": call.json}
    forms = [flag for flag, is_given in given.items() if is_given]
    if len(forms) > 1:
        raise InvalidInput(
            f"{forms[0]} and {forms[1]} both say what to print", remedy="drop one of them"
        )
    if call.limit > 1 and forms and not call.json:
        raise InvalidInput(f"{forms[0]} would run the bodies together", remedy="drop it or -n")
    if call.raw and not call.ack and tx is None:
        raise InvalidInput(
            "--raw prints no receipt", remedy="add --ack, or use --body-to or a transaction"
        )


def _hand_over(
    call: ReceiveCall, database: Database, tx: str | None, messages: list[Claim]
) -> None:
    written = 0
    try:
        for message in messages:
            _write(call, message)
            written += 1
    except (OSError, KeyboardInterrupt) as error:
        unwritten = f"message {messages[written].message.id} could not be written"
        if tx is None:
            database.write(_give_back, messages[written:])
        else:
            database.write(staging.doom, tx, unwritten)
        if isinstance(error, KeyboardInterrupt):
            raise
        result = "it is not acknowledged" if tx is None else f"{tx} can only roll back"
        raise ReliqError(f"{unwritten} ({error.strerror}), so {result}") from None
    finally:
        if call.ack and written and tx is None:
            _sync(sys.stdout.buffer)
            record_ending(
                lambda: database.write(acks.ack, _targets(messages[:written])),
                f"printed and acknowledged {plural(written, 'message')}",
            )
        if written < len(messages):
            streams.abandon_stdout()


def _write(call: ReceiveCall, message: Claim) -> None:
    if call.raw:
        streams.write_bytes(message.body)
    elif call.body_to is None:
        document = message_document(message.message, message.body)
        streams.write_lines([streams.json_text(document | {"receipt": message.message.receipt})])
    else:
        with open(call.body_to, "wb") as file:
            file.write(message.body)
            file.flush()
            if call.ack:
                _sync(file)
        streams.write_lines([message.message.receipt])


def _sync(file: BinaryIO) -> None:
    """An ack outlasts a power cut, so the copy that it stands for must too."""
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        os.fsync(file.fileno())


def _targets(claims: Sequence[Claim]) -> "list[receipts.Target]":
    return [receipts.Target(claim.message.id, claim.message.token) for claim in claims]


def _give_back(change: UnitOfWork, claims: Sequence[Claim]) -> None:
    for position, target in enumerate(_targets(claims)):
        # Part of the first may have been read, which counts as a start for at-most-once.
        outcome = Outcome(outcomes.UNSTARTED if position else outcomes.INTERRUPTED)
        with suppress(Conflict, NotFound):  # Its lease ran out, or it was cancelled.
            acks.nack(change, target, outcome)
