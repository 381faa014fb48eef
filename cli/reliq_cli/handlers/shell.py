"""How a shell handler or a stored command is started."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from reliq_cli.handlers.call import Call
from reliq_cli.process import environment
from reliq_cli.process.spawning import Spawn, own_argv
from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.rows import StoredCommand
from reliq_store.policy.handlers import NOTIFIER, OWN_COMMAND
from reliq_store.queue.claim import Claim

with lazy.imports():
    from reliq_store.features.tasks import versions

NOTIFY_URL = "RELIQ_NOTIFY_URL"
_PLAIN_WORDS = r"[\w./+-]+( +[\w./+,:=@%-]+)*"
_BUILT_IN = """
    . alias bg break case cd command continue do done echo elif else esac eval exec exit export
    false fc fg fi for getopts hash if jobs kill local printf pwd read readonly return set shift
    source test then time times trap true type ulimit umask unalias unset until wait while
"""
_SHELLS_OWN = frozenset(_BUILT_IN.split())


@lru_cache(maxsize=256)
def shell_argv(command: str) -> tuple[str, ...]:
    """A command without shell syntax starts directly, as in make: a shell would halve the rate."""
    if re.fullmatch(_PLAIN_WORDS, command) and command.split()[0] not in _SHELLS_OWN:
        return tuple(command.split())
    return "/bin/sh", "-c", command


def spawn_for(claim: Claim, location: str) -> Spawn:
    """For a caller, which has the stdin. Raises InvalidInput if the env file can't be read."""
    return _without_stdin(Call.of(claim), location)


def spawn_for_call(call: Call, location: str) -> Spawn:
    """Also raises InvalidInput if what the command's caller saved has gone."""
    command = call.message.stored_command()
    stdin = call.body or (environment.stdin_of(command, location) if command else b"")
    return _without_stdin(call, location)._replace(stdin=stdin)


def _without_stdin(call: Call, location: str) -> Spawn:
    handler, message = call.handler, call.message
    if handler == NOTIFIER:  # Not as an argument, which other users could see.
        urls = json.loads(message.options or "{}").get("notify", [""])
        program = own_argv("reliq_cli.handlers.notifier")
        return limited(call, program, {NOTIFY_URL: urls[0]}, handler.folder)
    env = environment.of_attempt(message, location)
    command = message.stored_command() if handler == OWN_COMMAND else None
    if not command:
        return limited(call, shell_argv(handler.spec), env, handler.folder)
    argv = _stored_argv(command, call.timeout)
    env = environment.of_command(command, location) | env
    spawn = limited(call, argv, env, command.folder)._replace(
        umask=message.umask, leaves_running=True, stdout_is_log=message.schedule is not None
    )
    return spawn._replace(timeout=None) if command.task else spawn


def limited(
    call: Call,
    argv: Sequence[str],
    env: Mapping[str, str | None],
    folder: str | None = None,
) -> Spawn:
    """A command under the call's limits."""
    return Spawn(
        argv,
        environment.with_reliq(env) | {environment.SCRIPT_FOLDER: folder or _own_folder()},
        folder,
        stdout_limit=call.result_limit,
        stderr_limit=call.output_limit,
        is_live=True,
        timeout=call.timeout,
        idle_timeout=call.idle_timeout,
        result_limit=limits.BODY_BYTES,  # Another message may come to need it.
    )


def _own_folder() -> str | None:
    with suppress(FileNotFoundError):
        return os.getcwd()
    return None


def _stored_argv(command: StoredCommand, timeout: float | None) -> list[str]:
    if not command.task:
        return command.argv

    # Through `once`, so that a worker races for the task like any other caller, and times it.
    task_id, version = command.task
    options = [
        f"--{versions.kind_of(version)}={versions.bare(version)}",
        *(["--timeout", f"{timeout:f}"] if timeout else []),
    ]
    return own_argv("reliq_cli", "once", task_id, *options, "--", *command.argv)
