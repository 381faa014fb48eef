"""What a user may write for a message: its id, or the `--name` of its `retry`."""

import re

from reliq_store.model.errors import NotFound, no_such_message
from reliq_store.model.text import check_name, quoted
from reliq_store.storage.unit_of_work import Snapshot


def check_reference(text: str) -> str:
    return check_name(text, "id or name")


def resolve(view: Snapshot, reference: str) -> int:
    """The message's id. A number is a name only if no message has it as an id."""
    is_number = bool(re.fullmatch(r"[0-9]{1,18}", reference))
    query = "SELECT id FROM reliq_messages WHERE {} = ?"
    found = is_number and view.sql.value(query.format("id"), (int(reference),))
    if found := found or view.sql.value(query.format("name"), (f"retry {reference}",)):
        return int(found)
    if is_number:
        raise no_such_message(reference)
    cause = f"there is no message, and no retry, named {quoted(reference)}"
    raise NotFound(cause, remedy="reliq list shows what there is")
