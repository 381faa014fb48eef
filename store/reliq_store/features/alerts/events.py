"""The notices of a call that gives up, of a question, and of a test."""

import shlex
from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.features.alerts import notices, wording
from reliq_store.features.alerts.tallies import MOST_READ, Tally
from reliq_store.features.alerts.wording import Notice
from reliq_store.model.rows import MessageRow, this_host
from reliq_store.model.secrets import program_in
from reliq_store.model.text import plural
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.features.history import failures


def post_retry(
    change: UnitOfWork, message: MessageRow, *, is_kept: bool, is_log: bool
) -> list[int]:
    """Call it before the call ends. `is_log` is said of its stdout."""
    policy, program = change.policy(message), wording.program_of(message)
    output = wording.output_of(change, message, is_log=is_log)
    job = wording.name(policy.label or program or "retry")
    notice = wording.compose(
        "failure",
        f"{job} gave up on {this_host()}: {message.fault}",
        [
            ("Error", wording.error_of(message, output)),
            ("Host", this_host()),
            ("Program", program),
            ("Attempts", str(message.failures)),
            ("Look", None if is_kept else "in the call's own output, as it kept nothing"),
        ],
        [("Look", wording.command(change, f"inspect {message.id}"))] if is_kept else [],
        output,
        wording.changes_of(change, message),
    )
    return notices.post(change, message.queue, policy.notify, notice, is_callers=True)


def post_map(
    change: UnitOfWork,
    queue: str,
    argv: Sequence[str],
    failed: int,
    items: int,
    changes: "Sequence[failures.Change]",
    *,
    is_kept: bool,
) -> list[int]:
    """Call it before the map ends. Items are arguments, so it names none."""
    latest = "state = 'dead' AND queue = ? ORDER BY finished_at DESC LIMIT ?"
    tally = Tally(host=this_host())
    tally.add(change, change.messages(latest, (queue, min(failed, MOST_READ)))[::-1])
    tally.count = failed
    policy, program = change.queue_policy(queue), program_in(argv)
    job = wording.name(policy.label or program)
    look = wording.command(change, f"list --queue={shlex.quote(queue)} --state dead")
    notice = wording.compose(
        "failure",
        f"{job} gave up on {this_host()}: {failed:,} of {plural(items, 'item')} failed",
        [
            *tally.facts(),
            ("Program", program),
            ("Look", None if is_kept else "in the call's own output, as it kept nothing"),
        ],
        [("Look", look)] if is_kept else [],
        tally.output(),
        changes,
    )
    return notices.post(change, queue, policy.notify, notice, is_callers=True)


def post_question(change: UnitOfWork, message: MessageRow, question: str, answer: str) -> None:
    """`answer` is what follows `approve` or `reject`."""
    policy, host, program = change.policy(message), this_host(), wording.program_of(message)
    job = wording.name(policy.label or message.schedule or program or message.queue)
    notice = wording.compose(
        "warning",
        f"{job} asks on {host}: {question}",
        [("Host", host), ("Program", program)],
        [
            ("Question", question),
            ("Approve", wording.command(change, f"approve {answer}")),
            ("Reject", wording.command(change, f"reject {answer}")),
            ("Look", wording.command(change, f"inspect {message.id}")),
        ],
    )
    notices.post(change, message.queue, policy.notify, notice)


def of_test(view: Snapshot, queue: str) -> Notice:
    return wording.compose(
        "info",
        f"Test of reliq's notices on {this_host()}",
        [("Host", this_host()), ("Queue", None if queue == DEFAULTS else queue)],
        [("Look", wording.command(view, "status"))],
    )
