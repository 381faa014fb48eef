"""Whether the commands that may yet run here still have what their callers saved."""

import os
from collections.abc import Iterator

from reliq_store.features.variables import files
from reliq_store.model.findings import OK, WARNING, Finding
from reliq_store.model.rows import StoredCommand, this_host
from reliq_store.model.text import plural
from reliq_store.storage.unit_of_work import Snapshot

INVARIANTS = {
    "a saved file is kept for a message that is gone": """
        SELECT DISTINCT message_id FROM reliq_saved_files AS file
        WHERE NOT EXISTS (SELECT 1 FROM reliq_messages WHERE id = file.message_id)
        AND NOT EXISTS (SELECT 1 FROM reliq_scripts WHERE message_id = file.message_id)""",
}
_NEEDED = """SELECT path, min(message_id)
             FROM reliq_saved_files JOIN reliq_messages ON id = message_id
             WHERE state || '' NOT IN ('done', 'cancelled') GROUP BY path"""


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    gone = [
        example
        for path, example in view.sql.rows(_NEEDED)
        if _is_gone(files.find(path, view.sql.name)) and _is_here(view, example, path)
    ]
    if not gone:
        yield Finding(OK, "variables", "none that were saved here are missing")
        return
    example = min(gone)
    yield Finding(
        WARNING,
        "variables",
        f"{plural(len(gone), 'file')} of saved variables or input can't be found, "
        f"such as that of message {example}",
        f"put them back, or do without the variables: {reliq} replay {example} --worker-env, "
        f"or for its undos, {reliq} cancel {example} --undo --worker-env",
    )


def _is_gone(place: str) -> bool:
    try:
        os.stat(place)
    except OSError as error:  # Another user's can't be seen.
        return not isinstance(error, PermissionError)
    return False


def _is_here(view: Snapshot, message_id: int, path: str) -> bool:
    query = """SELECT command FROM reliq_messages WHERE id = ? AND command IS NOT NULL
               UNION SELECT undo FROM reliq_steps WHERE message_id = ? AND undo IS NOT NULL"""
    commands = (StoredCommand.from_json(c) for (c,) in view.sql.rows(query, (message_id,) * 2))
    return any(
        path in command.saved_files
        and (not view.sql.spans_hosts or command.host in (None, this_host()))
        for command in commands
    )
