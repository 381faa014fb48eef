"""A file that a call names at its start and writes at its end, such as that of --results."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_cli.process.environment import current_umask
from reliq_store.admin.transfer.new_file import new_file
from reliq_store.model.errors import InvalidInput, ReliqError


class _OnlyTrying(Exception):
    """Discards a draft, which the command, or a `find` that feeds it, must not come upon."""


def check(path: str, store: str) -> None:
    """Refuses a path that can't be written, before anything runs."""
    with suppress(_OnlyTrying), new_file(path, store, replace=True):
        raise _OnlyTrying


@contextmanager
def replacing(path: str, store: str) -> Iterator[str]:
    """Gives the path of a draft, which gets the mode that a shell's redirection would leave."""
    try:
        with new_file(path, store, replace=True) as draft:
            yield draft
            mode = os.stat(path).st_mode if os.path.exists(path) else 0o666 & ~current_umask()
            os.chmod(draft, mode & 0o777)
    except InvalidInput as error:  # The work has run, which exit 2 would deny.
        raise ReliqError(str(error)) from None
