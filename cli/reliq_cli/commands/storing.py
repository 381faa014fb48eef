"""The options with which `run` and `once` store a command."""

from reliq_cli.arguments.declarations import Call, Option
from reliq_cli.process import environment
from reliq_cli.process.leases import parse_lease
from reliq_store.model.rows import StoredCommand
from reliq_store.model.text import check_queue
from reliq_store.storage.location import locate

LEASE = Option(
    "--lease", "DUR", "If reliq is killed, how soon that is noticed.", parse_lease, default="30s"
)
STORING = tuple(
    option._replace(section="What is stored")
    for option in (
        Option("--queue", "QUEUE", "Where.", check_queue, short="-q", default="default"),
        Option(
            "--env",
            "NAME[=VALUE]",
            "Store this variable. Otherwise only PATH is stored.",
            environment.parse_variable,
            repeatable=True,
        ),
        Option("--env-file", "PATH", "Read NAME=VALUE lines from it at each attempt."),
        Option("--keep-env", None, "Store the whole environment, secrets included."),
        Option("--any-host", None, "On PostgreSQL, let the workers of other hosts run it."),
    )
)


def stored_command(call: Call) -> StoredCommand:
    command = environment.capture(
        call.argv,
        call.env,
        call.env_file,
        locate(call.db),
        keep_env=call.keep_env,
        any_host=call.any_host,
    )
    environment.of_command(command)  # A bad env file is refused before anything is stored.
    return command
