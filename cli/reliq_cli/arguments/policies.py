"""Policy options and message options. The store checks their values."""

from collections.abc import Iterable
from itertools import chain

from reliq_cli.arguments.declarations import (
    Call,
    Given,
    Option,
    OptionGroup,
    option,
    parse_message,
    repeated,
)
from reliq_cli.arguments.options import parse_pair
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import StoredCommand
from reliq_store.model.text import parse_id, quoted
from reliq_store.model.times import parse_duration
from reliq_store.policy import settings
from reliq_store.policy.settings import LOCK_SETTINGS, MESSAGE_SETTINGS, SETTINGS, flag_of
from reliq_store.queue.drafts import Envelope, check_ids, make_envelope, parse_priority

with lazy.imports():
    from reliq_store.model import dates

_HELP: dict[str, tuple[str | None, str]] = {
    "handler": ("HANDLER", "A shell command, a URL, python:module:function or stream:COMMAND."),
    "retries": ("N|forever", "N retries are N+1 runs. Built in: 25."),
    "interval": ("DUR", "The wait before the first retry. Built in: 10s."),
    "backoff": ("KIND", "How the wait grows. Built in: exponential."),
    "max_interval": ("DUR", "The longest wait, though never below --interval. Built in: 1h."),
    "jitter": ("0..1", "Spread each wait by this share, either way. Built in: 0.2."),
    "delays": ("DUR,...", "The waits, in place of the backoff. The last one repeats."),
    "timeout": ("DUR|off", "The limit on each attempt. Built in: none, but 30s for a URL."),
    "idle_timeout": ("DUR|off", "Stop an attempt that prints nothing for this long."),
    "ttl": ("DUR|off", "The limit on the whole message, which then dies as expired."),
    "retry_on": ("GLOB", "Retry only faults that match."),
    "no_retry_on": ("GLOB", "Never retry faults that match. It wins over --retry-on."),
    "policy": ("HANDLER", "A retry-policy service, asked after each failure."),
    "policy_format": ("FORMAT", "What that service speaks. Built in: json."),
    "alternate": ("NAME=HANDLER", "A handler that the service may choose by name."),
    "fallback": ("HANDLER", "Takes a message over when the handler before it keeps failing."),
    "fallback_after": ("N", "Failures before the next fallback takes over. Built in: 3."),
    "delivery": ("GUARANTEE", "What a failure or a crash leads to. Built in: at-least-once."),
    "transaction": ("KIND", "Whether the handler can join a transaction."),
    "reply_to": ("QUEUE", "Post the result or the fault there."),
    "dead_to": ("QUEUE", "Post a notice there if the message dies."),
    "notify": ("URL", "Tell people of failures there: any Apprise URL, or env:NAME."),
    "remind": ("DUR|off", "How often a schedule's lasting trouble is told again. Built in: 24h."),
    "label": ("NAME", "Keep a history of this job, and tell of giving up."),
    "await_ack": (None, "After a success, wait for reliq ack. Needs an --ack-timeout."),
    "ack_timeout": ("DUR", "Send again if no ack has come by then."),
    "key_for": ("DUR|forever", "Hold a key this long after its message is done or dead."),
    "output_limit": ("SIZE", "How much of each output stream is kept. Built in: 64KiB."),
    "undo_on_death": (None, "Undo its steps if it fails for good; a stopped call can resume."),
    "lock": ("NAME", "Hold this lock from the first attempt until it and its undos have ended."),
    "lock_slots": ("N", "Start when fewer than this many hold it. Built in: 1."),
    "lock_wait": ("DUR", "Give up after waiting this long for it. Built in: no limit."),
    "off": ("OPTION", "Turn off an inherited option, such as await-ack or dead-to."),
    "proxy": ("URL|env", "Call URLs through this proxy; env reads the worker's variables."),
    "in_flight": ("N", "Messages at once for one stream: or async handler's process. Built in: 1."),
    "python": ("PATH", "The interpreter for python: handlers. Built in: reliq's own."),
    "concurrency": ("N", "The most messages in progress, across all workers."),
    "rate": ("N/DUR", "The most starts, such as 10/s, across all workers."),
    "breaker": ("N", "Stop calling a handler after this many failures in a row."),
    "breaker_cooldown": ("DUR", "The wait before one probe decides. Built in: 1m."),
    "downtime": ("'CRON for DUR'", "Start nothing in this window."),
    "tz": ("ZONE", "The time zone of --downtime. Built in: the worker's."),
    "keep": ("DUR|forever", "How long done and cancelled messages stay. Built in: 7d."),
    "http_header": ("'NAME: ${VAR}'", "Sent to declared URLs; VAR is the worker's."),
    "sign_secret_env": ("VAR", "The worker's variable with the secret that signs requests."),
}
_LONGEST_ID_LIST = 4 << 20
_CHOICES = {
    "backoff": settings.BACKOFFS,
    "policy_format": settings.POLICY_FORMATS,
    "delivery": settings.DELIVERIES,
    "transaction": settings.JOINS_TRANSACTION + settings.AVOIDS_TRANSACTION,
}


def setting_options(names: Iterable[str], section: str) -> tuple[Option[object], ...]:
    return tuple(
        Option(
            flag_of(name),
            *_HELP[name],
            repeatable=SETTINGS[name].repeatable,
            choices=_CHOICES.get(name, ()),
            section=section,
        )
        for name in names
    )


QUEUE_OPTIONS = setting_options((n for n in SETTINGS if SETTINGS[n].queues_only), "Queue options")
POLICY_OPTIONS = setting_options(
    (n for n in SETTINGS if not SETTINGS[n].queues_only and n not in MESSAGE_SETTINGS),
    "Policy options",
)
(LABEL,) = setting_options(["label"], "Policy options")


class _OneLock(Option[object]):
    """Of another option the last counts, but that would run a command without a lock it needs."""

    @property
    def full_help(self) -> str:
        return self.help

    def value(self, given: Given) -> str:
        first, *others = dict.fromkeys(super().value(given))
        if others:
            remedy = "for another, put reliq lock NAME -- before the command"
            raise InvalidInput("--lock takes one lock", remedy=remedy)
        return str(first)


LOCK_OPTIONS = (
    _OneLock("--lock", *_HELP["lock"], repeatable=True, section="Locks"),
    *setting_options((name for name in LOCK_SETTINGS if name != "lock"), "Locks"),
)


def policy_options_with(**defaults: str) -> list[Option[object]]:
    """For a verb with defaults of its own, which its help shows in place of the built-in ones."""
    options = list(setting_options((each.name for each in POLICY_OPTIONS), "Policy options"))
    for each in options:
        if each.name in defaults:
            each.help = f"{each.help.partition(' Built in:')[0]} Default: {defaults[each.name]}."
    return options


def parse_id_list(text: str) -> list[int]:
    """Ids and names parted by commas or white space; or with @FILE, the ids in that file."""
    parse = parse_id if text.startswith("@") else parse_message
    if text.startswith("@"):
        try:
            with open(text[1:], encoding="utf-8-sig", errors="replace") as file:
                text = file.read(_LONGEST_ID_LIST + 1)
        except OSError as error:
            raise InvalidInput(f"can't read {quoted(text[1:])}: {error.strerror}") from None
    if len(text) > _LONGEST_ID_LIST:
        raise InvalidInput("the list of ids is larger than 4 MiB")
    return check_ids(text.replace(",", " ").split(), parse)


def _parse_time(text: str) -> int:
    return dates.parse_time(text)


class MessageOptions(Call):
    section = "Message options"
    priority = option("--priority", "N", "Higher runs first.", parse_priority, default="0")
    delay = option("--delay", "DUR", "Not before this long from now.", parse_duration)
    at = option("--at", "TIME", "Not before this time, in ISO 8601.", _parse_time)
    header = repeated("--header", "K=V", "Set a header.", parse_pair)
    key = option(
        "--key", "K", "Store nothing if the queue has an unfinished message with this key.", str
    )
    group = option(
        "--group", "G", "One at a time with the rest of this group, in order of arrival.", str
    )
    ack_id = option("--ack-id", "X", "The correlation id for reliq ack. Default: the uid.", str)
    needs = repeated(
        "--needs", "IDS", "Wait until these have succeeded: 1,2 or @FILE.", parse_id_list
    )
    needs_finished = repeated(
        "--needs-finished", "IDS", "Wait until these have finished, in any way.", parse_id_list
    )
    policy = OptionGroup(POLICY_OPTIONS)

    def envelope(self, queue: str, command: StoredCommand | None = None) -> Envelope:
        return make_envelope(
            queue,
            priority=self.priority,
            delay=self.delay,
            at=self.at,
            headers=dict(self.header),
            options=self.policy,
            command=command,
            needs=chain(*self.needs) if self.needs else None,
            needs_finished=chain(*self.needs_finished) if self.needs_finished else None,
        )
