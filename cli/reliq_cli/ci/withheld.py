"""The secrets of a success, which the store may not have, but which its skip must give again.

They go in a private file, as saved variables do. A fresh runner lacks it, and refuses the skip.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress

from reliq_cli.process import destination
from reliq_cli.process.environment import JOURNAL
from reliq_cli.process.spawning import Exit
from reliq_cli.process.tail import ADD_MASK
from reliq_store.features.steps.additions import Additions
from reliq_store.features.variables import files
from reliq_store.model.errors import Conflict, StoreFailure
from reliq_store.model.secrets import SHORTEST
from reliq_store.tuples import NamedTuple


class _Secrets(NamedTuple):
    call: str | None  # the journal of the call that it ran in
    texts: dict[str, str]
    announcements: list[tuple[int, str]]  # each line, after the descriptor that it was printed on
    result: str


def set_aside(
    added: Additions | None,
    ended: Exit,
    save: Callable[[bytes], str],
    result: bytes | None = None,
) -> Additions | None:
    """`result` is a stdout that is stored masked. `save` returns the path of a private file."""
    lines = [ADD_MASK + value for value in ended.announced if len(value.strip()) >= SHORTEST]
    printed = [(1 if line in ended.stdout else 2, os.fsdecode(line)) for line in lines]
    if destination.of_stdout() == "result":  # Its lines are part of that.
        printed = [each for each in printed if each[0] == 2]
    texts = dict(added.texts) if added and added.flaw else {}
    if not (printed or texts or result):
        return added
    added = (added or Additions())._replace(announces=bool(printed))
    secrets = _Secrets(os.environ.get(JOURNAL), texts, printed, os.fsdecode(result or b""))
    with suppress(StoreFailure):  # A full disk must not keep the success from being recorded.
        return added._replace(saved=save(json.dumps(secrets).encode()))
    return added if any(added) else None


def give_again(
    kept: Additions | None, store: str, what: str, remedy: str
) -> tuple[Additions | None, bytes | None]:
    """Announces its secrets. Returns what is to be written again, and any exact result."""
    secrets = _read(kept.saved, store) if kept and kept.saved else None
    if kept and kept.announces and not secrets:
        cause = f"{what} is done, but the secret that it announced with ::add-mask:: is not here"
        raise Conflict(cause, remedy=remedy)
    if not secrets:
        return kept, None
    for descriptor, line in secrets.announcements:
        if descriptor == 2 or destination.of_stdout() != "result":
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(os.fsencode(f"{line}\n"))
    # A later job must not be handed an earlier one's credentials.
    if secrets.texts and secrets.call == os.environ.get(JOURNAL):
        kept = Additions(secrets.texts)
    return kept, os.fsencode(secrets.result) or None


def _read(path: str, store: str) -> _Secrets | None:
    with suppress(OSError, ValueError, TypeError):
        return _Secrets(*json.loads(files.read(path, store)))
    return None
