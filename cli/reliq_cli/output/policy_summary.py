"""A policy's options in a few words each."""

from collections.abc import Iterator

from reliq_store.model.times import format_duration
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import SETTINGS, flag_of, show_setting

_BACKOFF = ("interval", "backoff", "max_interval")


def shown_values(policy: Policy, name: str) -> list[str]:
    """An option's values, as users write them."""
    value = getattr(policy, name)
    if value is None or value == ():
        return []
    if isinstance(value, bool):
        return ["on" if value else "off"]
    shown = show_setting(name, value)
    return [str(item) for item in (shown if SETTINGS[name].repeatable else [shown])]


def label_of(name: str) -> str:
    return flag_of(name).removeprefix("--")


def _waits(policy: Policy) -> str:
    if policy.delays:
        waits = ", ".join(map(format_duration, policy.delays))
    else:
        waits = f"{format_duration(policy.interval)}, {policy.backoff}"
        if policy.backoff != "fixed" and policy.max_interval > policy.interval:
            waits += f" up to {format_duration(policy.max_interval)}"
    return f"{waits}, jitter {policy.jitter:g}" if policy.jitter else waits


def policy_summary(policy: Policy) -> Iterator[tuple[str, str]]:
    """What always matters, and whatever else differs from the built-in policy."""
    for name in SETTINGS:
        if name == "interval":
            yield "waits", _waits(policy)
        elif name in (*_BACKOFF, "jitter", "delays"):
            continue
        elif name in ("retries", "delivery") or getattr(policy, name) != getattr(Policy(), name):
            yield from ((label_of(name), value) for value in shown_values(policy, name))
