"""The options with which `run`, `retry`, `once` and `schedule` store a command."""

from collections.abc import Mapping, Sequence

from reliq_cli.arguments.declarations import Call, option, repeated, switch
from reliq_cli.output.streams import say
from reliq_cli.process import environment
from reliq_store import lazy
from reliq_store.model.rows import StoredCommand
from reliq_store.model.text import check_queue
from reliq_store.storage.database import Database
from reliq_store.storage.location import locate

with lazy.imports():
    from reliq_cli.process import masking
    from reliq_store.queue import holders

DEFAULT_QUEUE = "default"
LEASE = option(
    "--lease",
    "DUR",
    "If reliq is killed, how soon that is noticed.",
    lambda text: holders.parse_lease(text),
    default="30s",
)


class MaskOption(Call):
    section = "What is stored"
    mask = repeated(
        "--mask", "NAME", "Hide this variable's value in stored output.", environment.parse_name
    )


class WorkerEnvOption(Call):
    section = "What is stored"
    worker_env = switch("--worker-env", "Save no variables: what runs later gets its worker's.")


class CommandOptions(MaskOption):
    section = "What is stored"
    env = repeated(
        "--env",
        "NAME[=VALUE]",
        "Put this variable in the store, for all who can read that.",
        environment.parse_variable,
    )
    env_file = option("--env-file", "PATH", "Read NAME=VALUE lines from it at each attempt.", str)
    keep_env = switch("--keep-env", "Put every variable in the store, secrets included.")
    any_host = switch("--any-host", "On PostgreSQL, let the workers of other hosts run it.")


class StoringOptions(CommandOptions, WorkerEnvOption):
    section = "What is stored"
    queue = option("--queue", "QUEUE", "Where.", check_queue, short="-q", default=DEFAULT_QUEUE)


def stored_command(
    call: CommandOptions, argv: Sequence[str], location: str | None = None
) -> StoredCommand:
    command = environment.capture(
        argv,
        [*call.env, *masking.with_names(call.mask).items()],
        call.env_file,
        locate(call.db) if location is None else location,
        keep_env=call.keep_env,
        any_host=call.any_host,
    )
    if command.env_file:  # A bad one is refused before anything is stored.
        environment.read_env_file(command.env_file)
    return command


def for_later(call: WorkerEnvOption, database: Database, command: StoredCommand) -> StoredCommand:
    """With its caller's variables. Store it before `database` is closed, or they are deleted."""
    if call.worker_env or command.host is None:
        return command
    return environment.with_callers(database, command)


def has_own_lease(seconds: float) -> bool:
    return bool(seconds != LEASE.value({}))


def warn_of_unused(given: Mapping[str, object], when: str) -> None:
    """`given` maps flags to values, which are false for those that were left out."""
    if flags := [flag for flag, value in given.items() if value]:
        say(f"{' and '.join(flags)} {'have' if flags[1:] else 'has'} no effect {when}")
