"""Each policy option: what it accepts, and the form in which it is stored."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import (
    check_name,
    check_queue,
    format_size,
    one_of,
    parse_integer,
    parse_size,
    quoted,
    storable,
)
from reliq_store.model.times import format_duration, parse_duration, parse_positive_duration
from reliq_store.policy.handlers import check_handler, check_proxy, check_python
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.policy import cron, destinations, windows

FOREVER = -1
AT_LEAST_ONCE = "at-least-once"
AT_MOST_ONCE = "at-most-once"
EXACTLY_ONCE = "exactly-once"
DELIVERIES = (AT_LEAST_ONCE, AT_MOST_ONCE, EXACTLY_ONCE)
JOINS_TRANSACTION = ("required", "mandatory", "supports")
AVOIDS_TRANSACTION = ("requires-new", "not-supported", "never")
BACKOFFS = ("fixed", "linear", "exponential")
# The options that are inherited, and that do nothing unless they are set.
CAN_BE_OFF = (
    *("timeout", "ttl", "delays", "retry_on", "no_retry_on", "policy", "alternate", "fallback"),
    *("transaction", "reply_to", "dead_to", "await_ack", "ack_timeout", "key_for"),
    *("undo_on_death", "idle_timeout", "notify"),
)
LOCK_SETTINGS = ("lock", "lock_slots", "lock_wait")
MESSAGE_SETTINGS = (*LOCK_SETTINGS, "label")  # Neither a queue nor the defaults can have these.
_TIME_LIMITS = ("timeout", "idle_timeout", "ttl", "ack_timeout")
POLICY_FORMATS = ("json", "xml")
VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
VARIABLE_REFERENCE = rf"\$\{{({VARIABLE})\}}"
_FRACTION = r"([0-9]+|[0-9]*\.[0-9]+)(e-[0-9]+)?"

# Option name to stored value, for one level: the store, a queue or a message.
Settings = dict[str, Any]


def _retries(value: object) -> int:
    return FOREVER if value == "forever" else parse_integer(value, FOREVER)


def _duration_or_forever(value: object) -> float:
    return FOREVER if value == "forever" else parse_duration(value)


def _count(value: object) -> int:
    return parse_integer(value, 1)


def _jitter(value: object) -> float:
    if not re.fullmatch(_FRACTION, str(value)) or float(str(value)) > 1:
        raise InvalidInput(f"{quoted(value)} is not a number from 0 to 1")
    return float(str(value))


def _delays(value: object) -> list[float]:
    items = value.split(",") if isinstance(value, str) else value
    if isinstance(items, list | tuple) and items:
        return [parse_duration(item) for item in items]
    return [parse_duration(items)]


def parse_switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{quoted(value)} is not true or false")
    return value


def _pattern(value: object) -> str:
    return check_name(str(value) if type(value) is int else value, "fault pattern")


def _alternate(value: object) -> str:
    name, equals, spec = str(value).partition("=")
    if not equals:
        raise InvalidInput(f"{quoted(value)} is not of the form NAME=HANDLER")
    return f"{check_name(name, 'name of an alternate')}={check_handler(spec)}"


def seconds_between_starts(rate: str) -> float:
    """The spacing that a rate such as `10/s` or `100/5m` asks for."""
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,6})?)/(.+)", rate)
    try:
        if match and float(match[1]):
            period = parse_positive_duration("1" + match[2] if match[2].isalpha() else match[2])
            parse_duration(period / float(match[1]))
            return period / float(match[1])
    except InvalidInput:
        pass
    raise InvalidInput(f"{quoted(rate)} is not a rate", remedy="write 10/s, 100/m or 5/10m")


def _rate(value: object) -> str:
    seconds_between_starts(str(value))
    return str(value)


def _http_header(value: object) -> str:
    # The value is never repeated: it may be a secret that was typed here by mistake.
    header = str(value)
    if not re.fullmatch(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+:[ -~]*", header):
        raise InvalidInput("write 'Name: value' or 'Name: ${VAR}', in ASCII and on one line")
    name = header.partition(":")[0]
    if name.lower().endswith("authorization") and not re.search(VARIABLE_REFERENCE, header):
        raise InvalidInput(
            "that would store a secret", remedy=f"write '{name}: ${{VAR}}' in single quotes"
        )
    return header


def _variable(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(VARIABLE, value):
        raise InvalidInput("give the name of an environment variable, not its value")
    return value


def _output_limit(value: object) -> int:
    if (size := parse_size(value)) > limits.BODY_BYTES:
        raise InvalidInput(f"{quoted(value)} is more than the limit of 16MiB")
    return size


def _can_be_off(value: object) -> str:
    name = str(value).removeprefix("--").replace("-", "_")
    if name not in CAN_BE_OFF:
        choices = ", ".join(each.replace("_", "-") for each in CAN_BE_OFF)
        raise InvalidInput(f"{quoted(value)} is not one of {choices}")
    return name


def _show_duration(seconds: float) -> str:
    return "forever" if seconds == FOREVER else format_duration(seconds)


def _window(value: object) -> str:
    return windows.check_window(value)


def _zone(value: object) -> str:
    return cron.check_zone(value)


def _destination(value: object) -> str:
    return destinations.check_form(value)


def _reminder(value: object) -> float:
    return 0 if value in ("off", 0) else parse_positive_duration(value)


class Setting(NamedTuple):
    parse: Callable[[Any], Any]
    show: Callable[[Any], Any] = lambda value: value  # one value, as `parse` would take it again
    repeatable: bool = False
    names_handler: bool = False  # stored as [text, folder]
    queues_only: bool = False
    verify: Callable[[Any], None] = lambda value: None  # when it is set, and not when imported


SETTINGS = {
    "handler": Setting(check_handler, names_handler=True, queues_only=True),
    "retries": Setting(_retries, lambda count: "forever" if count == FOREVER else count),
    "interval": Setting(parse_duration, _show_duration),
    "backoff": Setting(one_of(*BACKOFFS)),
    "max_interval": Setting(parse_duration, _show_duration),
    "jitter": Setting(_jitter),
    "delays": Setting(_delays, lambda delays: ",".join(map(format_duration, delays))),
    "timeout": Setting(parse_positive_duration, _show_duration),
    "idle_timeout": Setting(parse_positive_duration, _show_duration),
    "ttl": Setting(parse_positive_duration, _show_duration),
    "retry_on": Setting(_pattern, repeatable=True),
    "no_retry_on": Setting(_pattern, repeatable=True),
    "policy": Setting(check_handler, names_handler=True),
    "policy_format": Setting(one_of(*POLICY_FORMATS)),
    "alternate": Setting(_alternate, repeatable=True, names_handler=True),
    "fallback": Setting(check_handler, repeatable=True, names_handler=True),
    "fallback_after": Setting(_count),
    "delivery": Setting(one_of(*DELIVERIES)),
    "transaction": Setting(one_of(*JOINS_TRANSACTION, *AVOIDS_TRANSACTION)),
    "reply_to": Setting(check_queue),
    "dead_to": Setting(check_queue),
    "notify": Setting(_destination, repeatable=True, verify=lambda url: destinations.verify(url)),
    "remind": Setting(_reminder, lambda seconds: format_duration(seconds) if seconds else "off"),
    "label": Setting(lambda value: check_name(value, "label")),
    "await_ack": Setting(parse_switch),
    "ack_timeout": Setting(parse_positive_duration, _show_duration),
    "key_for": Setting(_duration_or_forever, _show_duration),
    "output_limit": Setting(_output_limit, format_size),
    "undo_on_death": Setting(parse_switch),
    "lock": Setting(lambda value: check_name(value, "lock's name")),
    "lock_slots": Setting(_count),
    "lock_wait": Setting(parse_duration, _show_duration),
    "off": Setting(_can_be_off, lambda name: name.replace("_", "-"), repeatable=True),
    "concurrency": Setting(_count, queues_only=True),
    "rate": Setting(_rate, queues_only=True),
    "breaker": Setting(_count, queues_only=True),
    "breaker_cooldown": Setting(parse_positive_duration, _show_duration, queues_only=True),
    "downtime": Setting(_window, repeatable=True, queues_only=True),
    "tz": Setting(_zone, queues_only=True),
    "keep": Setting(_duration_or_forever, _show_duration, queues_only=True),
    "http_header": Setting(_http_header, repeatable=True, queues_only=True),
    "sign_secret_env": Setting(_variable, queues_only=True),
    "proxy": Setting(check_proxy, queues_only=True),
    "in_flight": Setting(_count, queues_only=True),
    "python": Setting(check_python, queues_only=True),
}


def is_told(options: Collection[str]) -> bool:
    """Whether a `retry` or `map` with these options of its own sends a notice if it gives up."""
    return "notify" in options or "label" in options


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def setting_name(option: str, *, for_queue: bool) -> str:
    """The name of an option, however it was written: `max-interval`, `--max-interval`, ..."""
    name = option.removeprefix("--").replace("-", "_")
    if name not in SETTINGS:
        raise InvalidInput(f"{quoted(storable(option))} is not a policy option")
    if SETTINGS[name].queues_only and not for_queue:
        raise InvalidInput(f"{flag_of(name)} can be set on a queue only")
    return name


def parse_setting(name: str, value: object, folder: Callable[[], str]) -> Any:
    """The stored form of a value. `folder` says where a handler that it names will run."""
    setting = SETTINGS[name]

    def parse_one(item: object) -> Any:
        setting.verify(parsed := setting.parse(item))
        return [parsed, folder()] if setting.names_handler else parsed

    if not setting.repeatable:
        return parse_one(value)
    return [parse_one(item) for item in (value if isinstance(value, list | tuple) else [value])]


def parse_settings(
    options: Mapping[str, object], folder: Callable[[], str], *, for_queue: bool = False
) -> Settings:
    """The stored form of every option that is not None."""
    settings = {}
    off = []
    for option, value in options.items():
        name = setting_name(option, for_queue=for_queue)
        if name in _TIME_LIMITS and value == "off":
            off.append(name)
        elif value is not None:
            try:
                settings[name] = parse_setting(name, value, folder)
            except InvalidInput as error:
                raise error.within(flag_of(name)) from None
    if off:
        settings["off"] = [*settings.get("off", ()), *off]
    return settings


def amended(current: Settings, changes: Settings, unset: Collection[str]) -> Settings:
    """One level after a change. Setting, unsetting or turning off an option replaces the others."""
    turned_off = changes.get("off", ())
    kept = {name: current[name] for name in current if name not in (*unset, *turned_off)}
    still_off = set(kept.pop("off", ())).difference(changes, unset)
    off = sorted(still_off.union(turned_off))
    return kept | changes | ({"off": off} if off else {})


def show_setting(name: str, stored: Any) -> Any:
    """A stored value as users write it, less its folder; a list for a repeatable option."""
    setting = SETTINGS[name]

    def show_one(item: Any) -> Any:
        return item[0] if setting.names_handler else setting.show(item)

    return [show_one(item) for item in stored] if setting.repeatable else show_one(stored)


def handler_specs(settings: Settings) -> Iterator[str]:
    for name in (name for name in settings if name in SETTINGS and SETTINGS[name].names_handler):
        shown = show_setting(name, settings[name])
        for spec in shown if SETTINGS[name].repeatable else [shown]:
            yield spec.partition("=")[2] if name == "alternate" else spec
