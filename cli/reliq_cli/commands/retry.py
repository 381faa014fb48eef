"""`retry`: run a command until it succeeds, or its policy gives up."""

import os
import re
from collections.abc import Sequence

from reliq_cli.arguments.declarations import OptionGroup, command, option, switch
from reliq_cli.arguments.options import CMD
from reliq_cli.arguments.policies import policy_options_with
from reliq_cli.commands.opening import open_for_caller, warn_about_options
from reliq_cli.commands.storing import LEASE, CommandOptions, read_stdin, stored_command
from reliq_cli.process.environment import current_umask
from reliq_cli.worker.retrying import RetryLoop
from reliq_store.dispatch import retries
from reliq_store.messages.drafts import make_draft, make_envelope
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import new_token
from reliq_store.model.text import check_name, check_queue, quoted


def _parse_pattern(text: str) -> re.Pattern[bytes]:
    try:
        return re.compile(os.fsencode(text), re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise InvalidInput(f"{quoted(text)} is not a regular expression: {error}") from None


class RetryCall(CommandOptions):
    argv = CMD
    retry_if = option(
        "--retry-if", "REGEX", "Retry only if the failed attempt's output matches.", _parse_pattern
    )
    capture = switch("--capture", "Print only the stdout of the attempt that succeeds.")
    stdin = switch("--stdin", "Read stdin, and give it to every attempt.")
    record = switch("--record", "Keep the message and its output afterwards.")
    name = option("--name", "NAME", "Share one message with other calls of this name.", check_name)
    fresh = switch("--fresh", "With --name: start over, even after a success.")
    queue = option(
        "--queue", "QUEUE", "Keep it there, under that queue's options.", check_queue, short="-q"
    )
    lease = LEASE
    policy = OptionGroup(policy_options_with(retries="3", interval="1s"))

    @staticmethod
    def misuse(words: Sequence[str]) -> str | None:
        if words and all(word.isascii() and word.isdigit() for word in words):
            return f"to run a message again, use: reliq replay {' '.join(words)}"
        return None


@command(
    "retry",
    examples=[
        "reliq retry -- pytest -x",
        "reliq retry --retries 5 --retry-if 'Connection reset' -- npm install",
        "token=$(reliq retry --capture -- curl -fsS https://example.com/token)",
        "reliq retry --name deploy-42 -- ./deploy.sh",
    ],
)
def retry(call: RetryCall) -> int:
    """Run a command until it passes, or give up.

    It exits with the last attempt's status. Its own defaults are --retries 3 --interval 1s, and
    --ttl bounds the whole call. Output and the terminal pass through.

    No worker ever takes it over. Nothing is kept afterwards, except with --record, --name or -q.

    Calls with the same --name share one message. A call goes on after an earlier one's failure,
    waits for one that is running, and exits 0 at once after a success.
    """
    if (tx := call.transaction()) is not None:
        cause = f"a command that has run can't be rolled back with {tx}"
        raise InvalidInput(cause, remedy="unset RELIQ_TX")
    if call.fresh and call.name is None:
        raise InvalidInput("--fresh starts a named call over", remedy="add --name, or drop it")
    token = new_token()
    is_kept = call.record or call.name is not None or call.queue is not None
    queue = call.queue or (retries.KEPT_QUEUE if is_kept else retries.temporary_queue(token))
    envelope = make_envelope(queue, options=call.policy, umask=current_umask())
    stdin = make_draft(read_stdin(call.stdin))[0]
    with open_for_caller(call, keeps=is_kept) as database:
        envelope = envelope._replace(command=stored_command(call, call.argv, database.location))
        warn_about_options(database, queue, call.policy, has_key=False)
        request = retries.RetryRequest(
            token, call.lease, envelope, stdin, is_kept, call.name, call.fresh
        )
        return RetryLoop(database, request, call.retry_if, captures=call.capture).run()


COMMANDS = (retry,)
