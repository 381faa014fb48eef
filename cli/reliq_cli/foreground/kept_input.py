"""The stdin of a message's command, for the worker or the `replay` that runs it later."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from reliq_cli.foreground.stdin import Stdin, names_descriptor
from reliq_cli.process import environment
from reliq_store.features.calls import foreground
from reliq_store.model.errors import StoreFailure
from reliq_store.model.rows import UNKEPT_INPUT
from reliq_store.queue.claim import Claim
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork


def on_first_read(claim: Claim) -> Callable[[UnitOfWork], None]:
    """If reliq is killed from then on, the input has gone with it."""
    return partial(foreground.set_input, claimed=claim, saved=UNKEPT_INPUT, dies_in_crash=True)


def save(database: Database, claim: Claim, stdin: Stdin) -> str | None:
    """After an attempt. Returns the input's name for `set_input`, or None if it needs none."""
    data, command = stdin.to_keep(), claim.message.stored_command()
    assert command
    if data is not None and not names_descriptor(command.argv):
        with suppress(StoreFailure):  # A full disk must not keep the ending from being recorded.
            return environment.with_stdin(database, command, data).stdin
    return UNKEPT_INPUT
