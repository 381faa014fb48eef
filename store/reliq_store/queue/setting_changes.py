"""A change of settings, as the log tells it. The log is widely read, so it holds no secret."""

from collections.abc import Iterable

from reliq_store.model.secrets import host_of, start_of
from reliq_store.policy.settings import SETTINGS, Settings, flag_of, show_setting


def describe(options: Iterable[str], before: Settings, after: Settings) -> str:
    return "; ".join(f"{flag_of(o)} {_shown(o, before)} -> {_shown(o, after)}" for o in options)


def _shown(option: str, settings: Settings) -> str:
    if option not in settings:
        return "unset"
    shown = show_setting(option, settings[option])
    values = map(str, shown if SETTINGS[option].repeatable else [shown])
    return ", ".join(_without_secrets(option, value) for value in values)


def _without_secrets(option: str, value: str) -> str:
    if option == "http_header":
        return f"{value.partition(':')[0]}: ***"
    if option == "notify":
        return host_of(value)
    if option == "alternate":
        name, _, handler = value.partition("=")
        return f"{name}={start_of(handler)}"
    return start_of(value) if SETTINGS[option].names_handler else value
