"""A change to a schedule: checked before any store is opened, then applied to what is there."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, get_args

from reliq_store.features.schedules.model import PINGS, QUEUE_PREFIX, Definition, Missed, Overlap
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.host_zone import host_zone
from reliq_store.model.rows import StoredCommand, this_host, working_folder
from reliq_store.model.text import check_name, check_queue, one_of, parse_integer, quoted, to_json
from reliq_store.model.times import micros, parse_duration, parse_positive_duration
from reliq_store.policy.cron import check_zone
from reliq_store.policy.effective import check_level
from reliq_store.policy.handlers import check_url, is_url
from reliq_store.policy.recurrence import check_when
from reliq_store.policy.settings import (
    SETTINGS,
    Settings,
    amended,
    flag_of,
    parse_settings,
    parse_switch,
    setting_name,
)
from reliq_store.queue.drafts import make_draft
from reliq_store.tuples import NamedTuple

# The queue options that a command's own queue takes.
QUEUE_OPTIONS = ("concurrency", "downtime", "keep", "proxy")

_NOT_IN_A_WORD = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_OF_COMMAND = ("folder", "env", "env_file", "any_host", "host", "umask", "stdin")
_ESSENTIAL = ("when", "command", "queue", "folder")


def check_schedule_name(name: object) -> str:
    return check_name(name, "schedule's name", limits.NAME_CHARACTERS - len(QUEUE_PREFIX))


def _word(value: object) -> str:
    word = os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else value
    if not isinstance(word, str) or _NOT_IN_A_WORD.search(word):
        raise InvalidInput("it must be text without NUL")
    return word


def _argv(value: object) -> list[str]:
    if not isinstance(value, list | tuple) or not value or not value[0]:
        raise InvalidInput('give a program and its arguments, as in ["./backup.sh", "-v"]')
    return [_word(word) for word in value]


def _variables(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or any(not name or "=" in _word(name) for name in value):
        raise InvalidInput("give variables by name, each with its text")
    return {_word(name): _word(text) for name, text in value.items()}


def _url(value: object) -> str:
    if not isinstance(value, str) or not is_url(value):
        raise InvalidInput("give an http:// or https:// URL")
    return check_url(value, "leave them out")


def _body(value: Any) -> bytes:
    return make_draft(value)[0]


OWN_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "when": check_when,
    "tz": check_zone,
    "overlap": one_of(*get_args(Overlap)),
    "missed": one_of(*get_args(Missed)),
    "spread": lambda value: micros(parse_duration(value)),
    "late_after": lambda value: micros(parse_positive_duration(value)),
    "alert_to": check_queue,
    **dict.fromkeys(PINGS, _url),
    "queue": check_queue,
    "body": _body,
    "command": _argv,
    "stdin": _body,
    "folder": _word,
    "env": _variables,
    "env_file": _word,
    "any_host": parse_switch,
    "host": check_name,
    "umask": lambda value: parse_integer(value, 0, 0o777),
}


class Stored(NamedTuple):
    definition: Definition
    body: bytes = b""  # for a command, its stdin


class ScheduleChange:
    """Options to set, and to remove. One that is `whole` also removes all that it doesn't name."""

    def __init__(
        self,
        name: str,
        options: Mapping[str, object],
        unset: Collection[str] = (),
        *,
        whole: bool = False,
        replaces_env: bool = False,  # where `env` would add to the stored variables
        settings: Settings | None = None,  # policy options that are already in their stored form
    ) -> None:
        self.name, self._is_whole = check_schedule_name(name), whole
        self._replaces_env = whole or replaces_env
        self._own = {o: _parse_own(o, value) for o, value in options.items() if o in OWN_OPTIONS}
        policy = {option: value for option, value in options.items() if option not in OWN_OPTIONS}
        self.settings = parse_settings(policy, working_folder, for_queue=True) | (settings or {})
        for option in self.settings.keys() - QUEUE_OPTIONS:
            setting_name(option, for_queue=False)
        self._unset = {_option_name(option) for option in unset}
        for option in self._unset & {*self._own, *self.settings}:
            raise InvalidInput(f"{flag_of(option)} is both set and unset", remedy="drop one")
        if "command" in self._own and self._own.keys() & {"queue", "body"}:
            raise InvalidInput(
                "a schedule either runs a command or sends a body to a queue",
                remedy="give a command, or -q and --body",
            )

    def check(self) -> None:
        """That a whole change defines a schedule. Its zone may be a stored one."""
        self.applied_to(Stored(Definition("", "UTC")))

    def applied_to(self, before: Stored | None) -> Stored:
        own = self._own
        kept = None if self._is_whole else before
        if kept is None and "when" not in own:
            raise InvalidInput(
                f"the new schedule {quoted(self.name)} needs a WHEN",
                remedy="give one, as in '0 2 * * *' or 'every 5m'",
            )
        fields = kept.definition._asdict() if kept else {}
        if before and self._is_whole:
            fields["tz"] = before.definition.tz
        fields = {field: value for field, value in fields.items() if field not in self._unset}
        fields |= {field: own[field] for field in Definition._fields if field in own}
        fields["recurrence"] = own.get("when") or fields["recurrence"]
        fields["tz"] = fields.get("tz") or host_zone()
        settings = amended(json.loads(fields.get("options", "{}")), self.settings, self._unset)
        check_level(settings)
        fields["options"] = to_json(dict(sorted(settings.items())))
        had_command = bool(kept and kept.definition.command)
        has_command = "command" in own or (had_command and "queue" not in own)
        self._check_kind(fields, settings, has_command=has_command)
        if has_command:
            command = self._command(before and before.definition.stored_command())
            fields |= {"queue": None, "command": command.to_json()}
        else:
            fields |= {"command": None, "umask": None}
        payload = "stdin" if has_command else "body"
        is_kept = had_command == has_command and payload not in self._unset
        return Stored(
            Definition(**fields), own.get(payload, kept.body if kept and is_kept else b"")
        )

    def _check_kind(self, fields: dict[str, Any], settings: Settings, *, has_command: bool) -> None:
        if has_command:
            if "body" in self._own:
                raise InvalidInput("this schedule runs a command", remedy="add -q, or use --stdin")
        elif not fields.get("queue"):
            raise InvalidInput(
                f"the schedule {quoted(self.name)} has nothing to do",
                remedy="give a command after --, or -q QUEUE and --body",
            )
        elif unused := {*self._own, *settings}.intersection(_OF_COMMAND + QUEUE_OPTIONS):
            raise InvalidInput(f"{flag_of(min(unused))} is only for a schedule with a command")

    def _command(self, before: StoredCommand | None) -> StoredCommand:
        """A new command takes this folder, host and PATH. A whole change keeps the last two."""
        own, unset = self._own, self._unset
        here = StoredCommand([], "", {"PATH": os.environ.get("PATH", os.defpath)}, host=this_host())
        command = before or here
        if self._replaces_env or "env" in unset:
            command = command._replace(env={"PATH": (here.env | command.env)["PATH"]})
        if self._is_whole or "env_file" in unset:
            command = command._replace(env_file=None)
        if "command" in own:
            folder = own.get("folder") or working_folder()
            command = command._replace(argv=own["command"], folder=folder)
            if not self._is_whole:
                command = command._replace(
                    env=command.env | here.env, host=command.host and here.host
                )
        is_pinned = not own.get("any_host", not (self._is_whole or command.host))
        if "any_host" in unset or "host" in unset or (is_pinned and not command.host):
            command = command._replace(host=here.host)
        elif not is_pinned:
            command = command._replace(host=None)
        if "env_file" in own:
            base = own.get("folder") or working_folder()
            command = command._replace(env_file=os.path.join(base, own["env_file"]))
        return command._replace(
            folder=own.get("folder", command.folder),
            env=dict(sorted((command.env | own.get("env", {})).items())),
            host=own.get("host", command.host),
        )


def _parse_own(option: str, value: object) -> Any:
    try:
        return OWN_OPTIONS[option](value)
    except InvalidInput as error:
        raise error if option == "when" else error.within(flag_of(option)) from None


def _option_name(written: str) -> str:
    option = written.removeprefix("--").replace("-", "_")
    if option in _ESSENTIAL:
        raise InvalidInput(f"a schedule's {option} can be changed, but not unset")
    if option not in OWN_OPTIONS and option not in SETTINGS:
        raise InvalidInput(f"{quoted(written)} is not an option of a schedule")
    return option
