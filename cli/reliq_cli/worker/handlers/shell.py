"""How a shell handler or a stored command is started."""

import re

from reliq_cli.process import environment
from reliq_cli.process.spawning import Spawn, own_argv
from reliq_cli.worker.handlers.call import Call
from reliq_store.dispatch.claim import Claim
from reliq_store.model.rows import StoredCommand
from reliq_store.model.versions import bare, kind_of
from reliq_store.policy.handlers import OWN_COMMAND

_PLAIN_WORDS = r"[\w./+-]+( +[\w./+,:=@%-]+)*"
_BUILT_IN = """
    . alias bg break case cd command continue do done echo elif else esac eval exec exit export
    false fc fg fi for getopts hash if jobs kill local printf pwd read readonly return set shift
    source test then time times trap true type ulimit umask unalias unset until wait while
"""
_SHELLS_OWN = frozenset(_BUILT_IN.split())


def shell_argv(command: str) -> list[str]:
    """A command without shell syntax starts directly, as in make: a shell would halve the rate."""
    if re.fullmatch(_PLAIN_WORDS, command) and command.split()[0] not in _SHELLS_OWN:
        return command.split()
    return ["/bin/sh", "-c", command]


def spawn_for(claim: Claim, location: str) -> Spawn:
    """Raises InvalidInput if the command's env file can't be read."""
    return spawn_for_call(Call.of(claim), location)


def spawn_for_call(call: Call, location: str) -> Spawn:
    handler, message = call.handler, call.message
    env = environment.of_attempt(message, location)
    command = message.stored_command() if handler == OWN_COMMAND else None
    if not command:
        return with_limits(Spawn(shell_argv(handler.spec), env, handler.folder, call.body), call)
    argv, env = _stored_argv(command, call.timeout), environment.of_command(command) | env
    spawn = with_limits(Spawn(argv, env, command.folder, call.body, umask=message.umask), call)
    return spawn._replace(timeout=None) if command.task else spawn


def with_limits(spawn: Spawn, call: Call) -> Spawn:
    return spawn._replace(
        env=environment.with_reliq(spawn.env),
        stdout_limit=call.result_limit,
        stderr_limit=call.output_limit,
        timeout=call.timeout,
    )


def _stored_argv(command: StoredCommand, timeout: float | None) -> list[str]:
    if not command.task:
        return command.argv
    # Through `once`, so that a worker races for the task like any other caller, and times it.
    task_id, version = command.task
    options = [
        f"--{kind_of(version)}={bare(version)}",
        *(["--timeout", f"{timeout:f}"] if timeout else []),
    ]
    return own_argv("reliq_cli", "once", task_id, *options, "--", *command.argv)
