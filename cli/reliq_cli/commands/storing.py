"""The options with which `run` and `once` store a command."""

from collections.abc import Sequence

from reliq_cli.arguments.declarations import (
    Call,
    option,
    repeated,
    switch,
)
from reliq_cli.process import environment
from reliq_cli.process.leases import parse_lease
from reliq_store.model.rows import StoredCommand
from reliq_store.model.text import check_queue
from reliq_store.storage.location import locate

LEASE = option(
    "--lease", "DUR", "If reliq is killed, how soon that is noticed.", parse_lease, default="30s"
)


class StoringOptions(Call):
    section = "What is stored"
    queue = option("--queue", "QUEUE", "Where.", check_queue, short="-q", default="default")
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
    environment.of_command(command)  # A bad env file is refused before anything is stored.
    return command
