"""The options that select messages, the same for every command."""

from collections.abc import Sequence

from reliq_cli.arguments.declarations import Call, many, option, parse_message, repeated, switch
from reliq_cli.arguments.options import parse_pair
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import Conditions, Selection, check_filled, parse_since
from reliq_store.model.states import STATES
from reliq_store.model.text import check_label, one_of


def _parse_states(text: str) -> list[str]:
    return [one_of(*STATES)(state) for state in text.split(",")]


IDS = many("ID", "Message ids, or names of retry calls.", parse_message)
ALL = switch("--all", "Act without ids or a selector.")


class Selectors(Call):
    section = "Selectors"
    queue = repeated("--queue", "GLOB", "In a queue that matches.", check_filled, short="-q")
    state = repeated("--state", "STATE", f"One of {', '.join(STATES)}.", _parse_states)
    fault = repeated("--fault", "GLOB", "Whose last fault matches, as 'http:5*'.", check_filled)
    header = repeated("--header", "K=V", "With this header.", parse_pair)
    key = option("--key", "K", "With this key.", lambda text: check_label(text, "key"))
    grep = option("--grep", "TEXT", "With this text in its last stderr.", check_filled)
    error = option("--error", "LINE", "Whose error is this, but for numbers and ids.", check_filled)
    body_grep = option("--body-grep", "TEXT", "With this text in its body.", check_filled)
    parent_of = option("--parent-of", "ID", "That this message needs.", parse_message)
    child_of = option("--child-of", "ID", "That needs this message.", parse_message)
    since = option("--since", "DUR|TIME", "Finished, or else created, since then.", parse_since)
    older_than = option(
        "--older-than", "DUR|TIME", "Finished, or else created, by then.", parse_since
    )

    def conditions(self) -> Conditions:
        return Conditions(
            state=[state for states in self.state for state in states] or None,
            fault=self.fault or None,
            headers=self.header or None,
            key=self.key,
            grep=self.grep,
            error=self.error,
            body_grep=self.body_grep,
            parent_of=self.parent_of,
            child_of=self.child_of,
            since=self.since,
            older_than=self.older_than,
        )

    def selection(self) -> Selection:
        return {"queue": self.queue or None, **self.conditions()}

    def has_selector(self) -> bool:
        return any(value is not None for value in self.selection().values())

    def require_choice(self, ids: Sequence[int], every: bool) -> None:
        """A command that changes messages never means all of them by accident."""
        if not (ids or every or self.has_selector()):
            raise InvalidInput("say which messages: give ids, a selector such as --queue, or --all")
