"""The environment that a command is stored with, and the one that it gets."""

import json
import os
import re
import stat
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache

from reliq_cli.process.lack import lacking
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import (
    HELD_LOCKS,
    MASKED_NAMES,
    SCHEDULED_AT,
    UNKEPT_INPUT,
    MessageRow,
    StoredCommand,
    this_host,
    working_folder,
)
from reliq_store.model.text import quoted
from reliq_store.policy.settings import VARIABLE
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_store.features.variables import files, needs

HELD_TASKS = "RELIQ_HELD_TASKS"
_ENCLOSING = "RELIQ_ENCLOSING"
# Stored with a command that must inherit no variable from its worker, as under cron.
CLEAN_ENV = "RELIQ_CLEAN_ENV"
STEP_RUN = "RELIQ_STEP_RUN"  # by which a step inside this one knows its parent
SCRIPT_FOLDER = "RELIQ_SCRIPT_FOLDER"  # where the attempt began
JOURNAL = "RELIQ_JOURNAL"  # the file in which a call that makes a report collects its cases
# They belong to one call, or may hold the store's password.
_NEVER_KEPT = ("RELIQ_", "PGPASSWORD")
# The rest of reliq's own variables belong to one call or attempt.
_CALLERS_OWN = ("RELIQ_ACTOR", "RELIQ_CI", MASKED_NAMES)
# A path that lasts only as long as a login or a job. Any other stays as it was saved, even if it
# has gone: the worker's value, or none, could aim the command at something else.
_PASSING_PATHS = (
    *("SSH_AUTH_SOCK", "SSH_TTY", "GPG_TTY", "KRB5CCNAME", "XAUTHORITY", "XDG_RUNTIME_DIR"),
    *("TMPDIR", "TMP", "TEMP", "TEMPDIR"),
)
# The parts of the store's URL that give its password, under any scheme or database.
_CREDENTIALS = r"://[^:/@]*:[^@]+@|(?<=[?&])password=[^&]+"


def parse_name(name: str) -> str:
    if not re.fullmatch(VARIABLE, name):
        # What follows an equals sign may be a secret.
        shown = re.sub(r"(?s)=.+", "=...", name)
        raise InvalidInput(f"{quoted(shown)} is not the name of a variable")
    return name


def parse_variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    parse_name(name)
    if not equals and name not in os.environ:
        raise InvalidInput(f"{name} is not set", remedy=f"export it, or write {name}=VALUE")
    return name, value if equals else os.environ[name]


def capture(
    argv: Sequence[str],
    variables: Sequence[tuple[str, str]],
    env_file: str | None,
    location: str,
    *,
    keep_env: bool,
    any_host: bool,
) -> StoredCommand:
    """The command as it would run here and now, with no more of the environment than was asked."""
    if not argv[0]:
        raise InvalidInput("the command's name is empty", remedy="is a variable unset?")
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    if keep_env:
        secrets = re.findall(_CREDENTIALS, location)
        env |= {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_NEVER_KEPT) and not any(secret in value for secret in secrets)
        }
    folder = working_folder()
    return StoredCommand(
        list(argv),
        folder,
        # Every attempt is given RELIQ_DB anyway, and it may hold the store's password.
        env | {name: value for name, value in variables if name != "RELIQ_DB"},
        None if env_file is None else os.path.join(folder, env_file),
        None if any_host else this_host(),
    )


def ci_service() -> str | None:
    """The variable that shows which service this job is under, if reliq is to speak to it."""
    if os.environ.get("RELIQ_CI", "").lower() == "off":
        return None
    return next((n for n in ("GITHUB_ACTIONS", "GITLAB_CI") if os.environ.get(n) == "true"), None)


def is_reported() -> bool:
    """Whether a CI service, or a call around this one, wants to hear how it goes."""
    return JOURNAL in os.environ or ci_service() is not None


def current_umask() -> int:
    umask = os.umask(0o077)  # It can only be read by setting it.
    os.umask(umask)
    return umask


def held_by_callers() -> list[str]:
    """The lock tokens of the tasks whose commands this process is part of."""
    return os.environ.get(HELD_TASKS, "").split()


def is_under_anothers_lock(message_id: int) -> bool:
    """That of a `lock`, or of another message. An owner that is a message has its uid."""
    owners = os.environ.get(HELD_LOCKS, "").split()
    return any(not owner.endswith(f"-{message_id}") for owner in owners)


def read_env_file(path: str) -> dict[str, str]:
    """NAME=VALUE lines. A value is literal, less one pair of quotes around it, and a comment."""
    try:
        if stat.S_ISFIFO(os.stat(path).st_mode):
            raise InvalidInput(f"the env file {path} is a pipe, which can't be read a second time")
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read((1 << 20) + 1)
    except OSError as error:
        if lacking(error):  # no fault of the file's
            raise
        raise InvalidInput(f"can't read the env file {path}: {error.strerror}") from None
    if len(text) > 1 << 20:
        raise InvalidInput(f"the env file {path} is larger than 1 MiB")
    variables = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            found = re.fullmatch(rf"(?:export\s++)?({VARIABLE})\s*+=([^\0]*)", line)
            if not found or (value := _value_in(found[2])) is None:
                # The line itself is not repeated: it may hold a secret.
                raise InvalidInput(
                    f"line {number} of {path} is not NAME=VALUE on one line, in UTF-8"
                )
            # As os.environ would hold these bytes, whatever the locale.
            variables[found[1]] = os.fsdecode(value.encode(errors="surrogateescape"))
    return variables


def _value_in(text: str) -> str | None:
    """Of what follows the equals sign. None if a quote is left open."""
    if not text.lstrip().startswith(("'", '"')):
        return re.split(r"\s#", text, maxsplit=1)[0].strip()
    found = re.fullmatch(r"""\s*+(["'])(.*?)\1(?:\s++#.*)?""", text)
    return found and found[2]


def with_callers(database: Database, command: StoredCommand) -> StoredCommand:
    """Saves this process's variables for the command, which may then be stored."""
    saved = b"".join(
        b"%s=%s\0" % (name, value)
        for name, value in sorted(os.environb.items())
        if not name.startswith(b"RELIQ_") or os.fsdecode(name) in _CALLERS_OWN
    )
    return command._replace(variables=needs.save(database, saved))


def with_stdin(database: Database, command: StoredCommand, data: bytes) -> StoredCommand:
    """Saves input that may be a password, and so can't be the body of the command's message."""
    return command._replace(stdin=needs.save(database, data) if data else None)


def _saved(path: str, location: str, what: str, remedy: str) -> bytes:
    try:
        return files.read(path, location)
    except OSError as error:
        if lacking(error):
            raise
        cause = f"the {what} that its caller saved can't be read: {error.strerror}"
        raise files.Gone(cause, remedy=remedy) from None


def stdin_of(command: StoredCommand, location: str) -> bytes:
    remedy = "run the command again, with its input"
    if command.stdin == UNKEPT_INPUT:
        raise files.Gone("its caller gave it input that could not be kept", remedy=remedy)
    return _saved(command.stdin, location, "input", remedy) if command.stdin else b""


def _callers(command: StoredCommand, location: str) -> dict[str, str]:
    if not command.variables:
        return {}
    remedy = "reliq replay --worker-env runs it without them"
    entries = os.fsdecode(_saved(command.variables, location, "variables", remedy)).split("\0")
    saved = dict(entry.partition("=")[::2] for entry in entries[:-1])
    for name in _PASSING_PATHS:
        path = saved.get(name, "").removeprefix("FILE:")
        if os.path.isabs(path) and not os.path.exists(path):
            del saved[name]
    return saved


def of_command(command: StoredCommand, location: str) -> dict[str, str | None]:
    """Raises `files.Gone` if its caller's variables are."""
    given = command.env | (read_env_file(command.env_file) if command.env_file else {})
    callers = _callers(command, location)
    # An undo is given what its script was, but the script may have changed that before the step.
    own = given | callers if "RELIQ_STEP" in command.env else callers | given
    return {**dict.fromkeys(os.environ if own.pop(CLEAN_ENV, None) else ()), **own}


def of_attempt(message: MessageRow, location: str) -> dict[str, str | None]:
    command = message.stored_command()
    # A task runs through `once`, which takes no part in a transaction that its queue gives it.
    is_task = command is not None and command.task is not None
    stored = command.env if command else {}
    uid, headers = message.uid, message.header_values()
    held = os.environ.get(HELD_LOCKS, "")
    return {
        "RELIQ_STEP": stored.get("RELIQ_STEP"),  # an undo's, as is the next
        "RELIQ_STEP_UID": stored.get("RELIQ_STEP_UID"),
        STEP_RUN: None,
        "RELIQ_DB": location,
        "RELIQ_ID": str(message.id),
        "RELIQ_UID": uid,
        "RELIQ_QUEUE": message.queue,
        "RELIQ_SCHEDULE": message.schedule,
        "RELIQ_SCHEDULED_AT": message.schedule and headers.get(SCHEDULED_AT),
        "RELIQ_ATTEMPT": str(message.attempts),
        "RELIQ_RECEIPT": None if message.token is None else message.receipt,
        "RELIQ_ACK_ID": message.ack_id or uid,
        "RELIQ_HEADERS": json.dumps(headers, ensure_ascii=False) if headers else "{}",
        "RELIQ_TX": f"tx-{message.tx_id}" if message.tx_id and not is_task else None,
        "RELIQ_SHARED": None,
        HELD_LOCKS: f"{held} {uid}".lstrip() if message.has_lock else held or None,
    }


@lru_cache(maxsize=64)
def path_with_reliq(path: str) -> str:
    """A script's steps call `reliq`, which cron's PATH, for one, may lack."""
    if any(os.access(os.path.join(folder, "reliq"), os.X_OK) for folder in path.split(os.pathsep)):
        return path
    program = sys.argv[0] if os.path.basename(sys.argv[0]) == "reliq" else sys.executable
    return os.pathsep.join(filter(None, [path, os.path.dirname(os.path.abspath(program))]))


def with_reliq(env: Mapping[str, str | None]) -> dict[str, str | None]:
    return {**env, "PATH": path_with_reliq(env.get("PATH") or os.environ.get("PATH", os.defpath))}


def enclosing_messages() -> list[str]:
    """The uids of the messages whose commands this process is part of."""
    return f"{os.environ.get(_ENCLOSING, '')} {os.environ.get('RELIQ_UID', '')}".split()


def of_callers_attempt(env: Mapping[str, str | None], database: Database) -> dict[str, str | None]:
    """For an attempt that `retry` or `map` makes, given what a worker's would get."""
    own = {**env, _ENCLOSING: " ".join(enclosing_messages()) or None}
    return own if database.backend.exists else own | {"RELIQ_DB": None, "RELIQ_RECEIPT": None}
