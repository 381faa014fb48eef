"""Options that are valid, but that can't do what was probably meant."""

import re
from collections.abc import Iterator

from reliq_store.model.text import quoted
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import is_url
from reliq_store.policy.retry import listed_faults
from reliq_store.policy.settings import AT_MOST_ONCE, Settings, flag_of, handler_specs

_WAITS = ("interval", "backoff", "max_interval", "jitter", "delays")
_RETRYING = (*_WAITS, "retries", "retry_on", "no_retry_on", "policy", "fallback")
# Each does nothing without the other.
_NEEDS = {
    "ack_timeout": "await_ack",
    "alternate": "policy",
    "policy_format": "policy",
    "fallback_after": "fallback",
    "breaker_cooldown": "breaker",
    "tz": "downtime",
    "remind": "notify",
}


def about(given: Settings, policy: Policy, *, has_key: bool, for_queue: bool) -> Iterator[str]:
    """`policy` is what results from the given options and those that they inherit."""
    yield from _about_values(given)
    if given.get("key_for") and not has_key:
        yield "--key-for has no effect without a key"
    if for_queue:  # A default may be meant for the queues that bring what it needs.
        yield from _about_effect(given, policy)


def _about_values(settings: Settings) -> Iterator[str]:
    for name in ("retry_on", "no_retry_on"):
        for pattern in settings.get(name, ()):
            if re.search(r"\s", pattern) and not listed_faults(pattern):
                flag = flag_of(name)
                yield f"{flag} {quoted(pattern)} is one pattern; part several with commas"
    for header in settings.get("http_header", ()):
        if bare := re.search(r"\$([A-Za-z_]\w*)", header):
            yield f"--http-header sends {bare[0]} as it is; for the variable, write ${{{bare[1]}}}"
    for spec in handler_specs(settings):
        if (scheme := re.match(r"\s*(\w+://)", spec)) and not is_url(spec):
            yield f"{scheme[1]} handlers run as shell commands; a URL starts with http:// or https://"


def _about_effect(given: Settings, policy: Policy) -> Iterator[str]:
    for name in given:
        flag = flag_of(name)
        if name in _NEEDS and not getattr(policy, _NEEDS[name]):
            yield f"{flag} has no effect without {flag_of(_NEEDS[name])}"
        elif name in _RETRYING and policy.delivery == AT_MOST_ONCE and given[name]:
            yield f"{flag} has no effect, as at-most-once work is never retried"
        elif name in ("interval", "backoff", "max_interval") and policy.delays:
            yield f"{flag} has no effect, as --delays gives the waits"
        elif name == "idle_timeout" and policy.handler and policy.handler.is_url:
            yield f"{flag} has no effect on a URL, which only --timeout limits"
        elif name in ("in_flight", "python") and policy.handler and not _can_use(policy, name):
            kinds = "a python: handler" if name == "python" else "a stream: or python: handler"
            yield f"{flag} has no effect without {kinds}"


def _can_use(policy: Policy, name: str) -> bool:
    handlers = [*policy.handlers(), *([policy.policy] if policy.policy else [])]
    return any(each.is_python or (each.is_stream and name == "in_flight") for each in handlers)
