"""The policy that results from the store's, a queue's and a message's settings."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import micros
from reliq_store.policy.handlers import Handler
from reliq_store.policy.settings import (
    AT_LEAST_ONCE,
    AT_MOST_ONCE,
    AVOIDS_TRANSACTION,
    EXACTLY_ONCE,
    FOREVER,
    JOINS_TRANSACTION,
    LOCK_SETTINGS,
    SETTINGS,
    VARIABLE_REFERENCE,
    Settings,
    flag_of,
    show_setting,
)
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.policy import cron, windows


class Policy(NamedTuple):
    """Every option's value. The defaults here are the built-in ones."""

    handler: Handler | None = None
    retries: int = 25
    interval: float = 10
    backoff: str = "exponential"
    max_interval: float = 3600
    jitter: float = 0.2
    delays: tuple[float, ...] = ()
    timeout: float | None = None
    idle_timeout: float | None = None
    ttl: float | None = None
    retry_on: tuple[str, ...] = ()
    no_retry_on: tuple[str, ...] = ()
    policy: Handler | None = None
    policy_format: str = "json"
    alternate: tuple[Handler, ...] = ()  # each spec is NAME=HANDLER
    fallback: tuple[Handler, ...] = ()
    fallback_after: int = 3
    delivery: str = AT_LEAST_ONCE
    transaction: str | None = None
    reply_to: str | None = None
    dead_to: str | None = None
    notify: tuple[str, ...] = ()
    remind: float = 86400  # 0: never
    label: str | None = None
    await_ack: bool = False
    ack_timeout: float | None = None
    key_for: float | None = None
    output_limit: int = limits.OUTPUT_BYTES
    undo_on_death: bool = False
    lock: str | None = None
    lock_slots: int = 1
    lock_wait: float | None = None
    off: tuple[str, ...] = ()  # inherited options that were turned off
    concurrency: int | None = None
    rate: str | None = None
    breaker: int | None = None
    breaker_cooldown: float = 60
    downtime: tuple[str, ...] = ()
    tz: str | None = None
    keep: float = 7 * 86400
    http_header: tuple[str, ...] = ()
    sign_secret_env: str | None = None
    proxy: str | None = None
    in_flight: int = 1
    python: str | None = None
    # No option: what the store asks for and this reliq can't do, so that nothing may start here.
    unknown: tuple[str, ...] = ()

    def alternates(self) -> dict[str, Handler]:
        declared = [(*entry.spec.split("=", 1), entry.folder) for entry in self.alternate]
        return {name: Handler(spec, folder) for name, spec, folder in declared}

    def handlers(self) -> list[Handler]:
        """Every handler that may be given a message."""
        primary = [self.handler] if self.handler else []
        return [*primary, *self.fallback, *self.alternates().values()]

    def secret_variables(self) -> list[str]:
        named = [name for line in self.http_header for name in re.findall(VARIABLE_REFERENCE, line)]
        return named + ([self.sign_secret_env] if self.sign_secret_env else [])

    def result_limit(self) -> int:
        """How much of a handler's output is worth keeping: a reply carries it as a body."""
        return limits.BODY_BYTES if self.reply_to else self.output_limit

    def next_uptime(self, moment: int) -> int:
        """`moment` itself, or the end of the downtime that it falls in."""
        if not self.downtime:
            return moment

        return windows.next_uptime(self.downtime, self.tz, moment)

    def expiry(self, queued_at: int) -> int | None:
        return None if self.ttl is None else queued_at + micros(self.ttl)

    def describe(self) -> dict[str, Any]:
        """As JSON: durations in seconds, and handlers as they were written."""
        described = {name: getattr(self, name) for name in SETTINGS}
        for name, value in described.items():
            if value and (SETTINGS[name].names_handler or (value == FOREVER and name != "retries")):
                described[name] = show_setting(name, value)
        return described


@lru_cache(maxsize=1024)
def resolve(defaults: str, queue: str, message: str | None, stored_command: bool) -> Policy:
    """The policy under three levels of stored JSON. The most specific wins, option by option."""
    levels: list[Settings] = [json.loads(level or "{}") for level in (defaults, queue, message)]
    for depth, level in enumerate(levels):
        for name in level.get("off", ()):
            for outer in levels[:depth]:
                outer.pop(name, None)
    merged = levels[0] | levels[1]
    if stored_command:
        merged.pop("handler", None)
        merged.pop("fallback", None)
    merged |= levels[2]
    merged["delays"] = _delays(levels)
    merged["delivery"], merged["transaction"] = _guarantee(levels)
    merged["off"] = [name for level in levels for name in level.get("off", ())]
    unknown = [f"the option {flag_of(name)}" for name in merged if name not in SETTINGS]
    if (zone := merged.get("tz")) and not cron.is_known_zone(zone):
        unknown.append(f"the time zone {zone}")
        merged.pop("downtime", None)
    known = {name: _typed(name, value) for name, value in merged.items() if name in SETTINGS}
    return Policy(**known, unknown=tuple(unknown))


def _typed(name: str, stored: Any) -> Any:
    setting = SETTINGS[name]
    if not setting.names_handler:
        return tuple(stored) if isinstance(stored, list) else stored
    return tuple(Handler(*item) for item in stored) if setting.repeatable else Handler(*stored)


def _delays(levels: Sequence[Settings]) -> list[float]:
    """They replace the backoff, so a more specific backoff would do nothing if they stayed."""
    for level in reversed(levels):
        if level.keys() & {"delays", "interval", "backoff"}:
            return list(level.get("delays", ()))
    return []


def _guarantee(levels: Sequence[Settings]) -> tuple[str, str | None]:
    delivery, transaction = AT_LEAST_ONCE, None
    for level in levels:
        declared = level.get("transaction")
        transaction = declared or transaction
        if "delivery" in level:
            delivery = level["delivery"]
        elif declared in JOINS_TRANSACTION:
            delivery = EXACTLY_ONCE
        elif declared in AVOIDS_TRANSACTION and delivery == EXACTLY_ONCE:
            delivery = AT_MOST_ONCE
    return delivery, transaction


def check_level(settings: Settings) -> None:
    """Refuses options that contradict one set beside them."""
    for name in settings.keys() & settings.get("off", ()):
        raise InvalidInput(f"{flag_of(name)} is both set and turned off", remedy="drop one of them")
    for name in () if "lock" in settings else settings.keys() & LOCK_SETTINGS:
        raise InvalidInput(f"{flag_of(name)} is for --lock", remedy="add that, or drop it")
    delivery, transaction = settings.get("delivery"), settings.get("transaction")
    if (
        delivery
        and transaction
        and (transaction in JOINS_TRANSACTION) != (delivery == EXACTLY_ONCE)
    ):
        raise InvalidInput(
            f"--transaction {transaction} contradicts --delivery {delivery}",
            remedy="drop one of them",
        )


def find_conflict(policy: Policy, handlers: Sequence[Handler]) -> str | None:
    """Why no message can run under this policy with these handlers, if that is so."""
    if policy.delivery == EXACTLY_ONCE:
        if policy.transaction in AVOIDS_TRANSACTION:
            return f"exactly-once needs a transaction, but --transaction is {policy.transaction}"
        if policy.await_ack:
            return "exactly-once can't cover --await-ack, as the partner is outside the store"
        if any(handler.is_url for handler in handlers):
            return "exactly-once can't cover a URL handler, as its effects are outside the store"
    if policy.await_ack and policy.ack_timeout is None:
        return "--await-ack needs an --ack-timeout, on the message, its queue or the defaults"
    return None
