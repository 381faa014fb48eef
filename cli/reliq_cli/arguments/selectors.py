"""The options that select messages, the same for every command."""

from collections.abc import Sequence

from reliq_cli.arguments.declarations import (
    Call,
    many,
    option,
    repeated,
    switch,
)
from reliq_cli.arguments.options import parse_pair
from reliq_store.messages.receipts import parse_id
from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import STATES
from reliq_store.model.text import check_label, one_of, quoted
from reliq_store.model.times import parse_duration, parse_time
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


IDS = many("ID", "Message ids.", parse_id)
ALL = switch("--all", "Act without ids or a selector.")


class Selectors(Call):
    section = "Selectors"
    queue = repeated("--queue", "GLOB", "In a queue that matches.", str, short="-q")
    state = repeated("--state", "STATE", f"One of {', '.join(STATES)}.", _parse_states)
    fault = repeated("--fault", "GLOB", "Whose last fault matches, as 'http:5*'.", str)
    header = repeated("--header", "K=V", "With this header.", parse_pair)
    key = option("--key", "K", "With this key.", lambda text: check_label(text, "key"))
    grep = option("--grep", "TEXT", "With this text in its last stderr.", str)
    since = option("--since", "DUR|TIME", "Finished, or else created, since then.", parse_moment)
    older_than = option(
        "--older-than", "DUR|TIME", "Finished, or else created, by then.", parse_moment
    )

    def selector(self, ids: Sequence[int] = ()) -> Selector:
        return Selector(
            ids=tuple(ids),
            queues=tuple(self.queue),
            states=tuple(state for states in self.state for state in states),
            faults=tuple(self.fault),
            headers=tuple(self.header),
            key=self.key,
            grep=self.grep,
            since=self.since,
            older_than=self.older_than,
        )

    def selector_for_change(self, ids: Sequence[int], every: bool) -> Selector:
        """A command that changes messages never means all of them by accident."""
        chosen = self.selector(ids)
        if chosen == Selector() and not every:
            raise InvalidInput("say which messages: give ids, a selector such as --queue, or --all")
        return chosen
