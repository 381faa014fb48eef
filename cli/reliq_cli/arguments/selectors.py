"""The options that select messages, the same for every command."""

from collections.abc import Sequence

from reliq_cli.arguments.declarations import Argument, Call, Option
from reliq_cli.arguments.options import parse_pair
from reliq_store.messages.receipts import parse_id
from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import STATES
from reliq_store.model.text import check_label, quoted
from reliq_store.model.times import parse_duration, parse_time
from reliq_store.policy.settings import one_of
from reliq_store.queries.selection import Moment, Selector


def parse_moment(text: str) -> Moment:
    try:
        return Moment(at=parse_time(text)) if "-" in text else Moment(ago=parse_duration(text))
    except InvalidInput:
        raise InvalidInput(
            f"{quoted(text)} is not a duration of up to 100 years or a time",
            remedy="write 2h or 2030-01-31T09:00",
        ) from None


def _parse_states(text: str) -> list[str]:
    return [one_of(*STATES)(state) for state in text.split(",")]


IDS = Argument("ids", "ID", "Message ids.", parse_id, required=False, many=True)
ALL = Option("--all", None, "Act without ids or a selector.")
SELECTORS = tuple(
    option._replace(section="Selectors")
    for option in (
        Option("--queue", "GLOB", "In a queue that matches.", short="-q", repeatable=True),
        Option("--state", "STATE", f"One of {', '.join(STATES)}.", _parse_states, repeatable=True),
        Option("--fault", "GLOB", "Whose last fault matches, as 'http:5*'.", repeatable=True),
        Option("--header", "K=V", "With this header.", parse_pair, repeatable=True),
        Option("--key", "K", "With this key.", lambda text: check_label(text, "key")),
        Option("--grep", "TEXT", "With this text in its last stderr."),
        Option("--since", "DUR|TIME", "Finished, or else created, since then.", parse_moment),
        Option("--older-than", "DUR|TIME", "Finished, or else created, by then.", parse_moment),
    )
)


def selector(call: Call, ids: Sequence[int] = ()) -> Selector:
    return Selector(
        ids=tuple(ids),
        queues=tuple(call.queue),
        states=tuple(state for states in call.state for state in states),
        faults=tuple(call.fault),
        headers=tuple(call.header),
        key=call.key,
        grep=call.grep,
        since=call.since,
        older_than=call.older_than,
    )


def selector_for_change(call: Call, ids: Sequence[int] = ()) -> Selector:
    """A command that changes messages never means all of them by accident."""
    chosen = selector(call, ids)
    if chosen == Selector() and not call.all:
        raise InvalidInput("say which messages: give ids, a selector such as --queue, or --all")
    return chosen
