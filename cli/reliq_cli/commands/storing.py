"""The options with which `run` and `once` store a command."""

from collections.abc import Mapping, Sequence

from reliq_cli.arguments.declarations import (
    Call,
    option,
    repeated,
    switch,
)
from reliq_cli.output.streams import say
from reliq_cli.process import environment
from reliq_cli.process.leases import parse_lease
from reliq_store.model.rows import StoredCommand
from reliq_store.model.text import check_queue
from reliq_store.storage.location import locate

DEFAULT_QUEUE = "default"
LEASE = option(
    "--lease", "DUR", "If reliq is killed, how soon that is noticed.", parse_lease, default="30s"
)


class StoringOptions(Call):
    section = "What is stored"
    queue = option("--queue", "QUEUE", "Where.", check_queue, short="-q", default=DEFAULT_QUEUE)
    env = repeated(
        "--env",
        "NAME[=VALUE]",
        "Store this variable. Otherwise only PATH is stored.",
        environment.parse_variable,
    )
    env_file = option("--env-file", "PATH", "Read NAME=VALUE lines from it at each attempt.", str)
    keep_env = switch("--keep-env", "Store the whole environment, secrets included.")
    any_host = switch("--any-host", "On PostgreSQL, let the workers of other hosts run it.")


def stored_command(call: StoringOptions, argv: Sequence[str]) -> StoredCommand:
    command = environment.capture(
        argv,
        call.env,
        call.env_file,
        locate(call.db),
        keep_env=call.keep_env,
        any_host=call.any_host,
    )
    if command.env_file:  # A bad one is refused before anything is stored.
        environment.read_env_file(command.env_file, warn=say)
    return command


def has_own_lease(seconds: float) -> bool:
    return bool(seconds != LEASE.value({}))


def warn_of_unused(given: Mapping[str, object], when: str) -> None:
    """`given` maps flags to values, which are false for those that were left out."""
    if flags := [flag for flag, value in given.items() if value]:
        say(f"{' and '.join(flags)} {'have' if flags[1:] else 'has'} no effect {when}")
