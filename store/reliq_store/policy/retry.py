"""Whether a failed message runs again, when, and with which handler."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import micros
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler, check_handler, is_url
from reliq_store.policy.settings import AT_MOST_ONCE, FOREVER
from reliq_store.tuples import NamedTuple

AT_MOST_ONCE_REASON = "it is at-most-once, and an attempt had started"
_OWN_FAULT = (
    r"(exit|signal|http|net|python):.+|[0-9]+|(ack-)?timeout|crash|spawn|rollback|config|nack"
    r"|protocol"
)
EXPIRED_REASON = "its TTL ran out"
PRIMARY = "primary"


class Decision(NamedTuple):
    due_at: int | None  # None: dead
    reason: str | None = None
    final: bool = False  # not even a policy service may overrule it


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(matches(name, pattern) for pattern in patterns)


def listed_faults(pattern: str) -> list[str]:
    """Its parts, if it is a list. Only commas part users' faults, which may well have spaces."""
    parts = re.findall(r"(?:\[[^]]*\]|[^\s,;|])+", pattern)
    if all(re.fullmatch(_OWN_FAULT, part) for part in parts):
        return parts
    parts = [part.strip() for part in re.findall(r"(?:\[[^]]*\]|[^,])+", pattern)]
    return parts if len(parts) > 1 else []


def _separated(patterns: Iterable[str]) -> list[str]:
    """With each part of a list, and for a bare number, the faults that have that status."""
    parts = [part for pattern in patterns for part in (pattern, *listed_faults(pattern))]
    return parts + [f"{kind}:{n}" for n in parts if n.isdigit() for kind in ("exit", "http")]


def is_retried(policy: Policy, fault: str) -> bool:
    if matches_any(fault, _separated(policy.no_retry_on)):
        return False
    return not policy.retry_on or matches_any(fault, _separated(policy.retry_on))


def _longest_delay(policy: Policy) -> float:
    return limits.DURATION_SECONDS if policy.delays else max(policy.max_interval, policy.interval)


def base_delay(policy: Policy, failures: int) -> float:
    """Seconds to wait after the nth failure, before jitter."""
    if policy.delays:
        return policy.delays[min(failures, len(policy.delays)) - 1]
    # 64 doublings take a microsecond past the longest duration that can be set.
    factor = {"fixed": 1, "linear": failures, "exponential": 1 << min(failures - 1, 64)}
    return min(policy.interval * factor[policy.backoff], _longest_delay(policy))


def jittered_delay(policy: Policy, failures: int, chance: float) -> float:
    """Spreads the delay by the jitter each way, but not past the cap. `chance` is from 0 to 1."""
    delay = base_delay(policy, failures)
    least = delay * (1 - policy.jitter)
    most = min(delay * (1 + policy.jitter), _longest_delay(policy))
    return least + (most - least) * chance


def due_after(policy: Policy, now: int, delay: float) -> int:
    return policy.next_uptime(now + micros(delay))


def decide(
    policy: Policy,
    fault: str,
    failures: int,
    now: int,
    chance: float,
    *,
    delay: float | None = None,
    floor: float = 0,
) -> Decision:
    """The plain decision after the nth failure. A `delay` replaces the backoff."""
    if policy.delivery == AT_MOST_ONCE:
        return Decision(None, AT_MOST_ONCE_REASON, final=True)
    if not is_retried(policy, fault):
        return Decision(None, f"its policy does not retry {fault}", final=True)
    if policy.retries != FOREVER and failures > policy.retries:
        return Decision(None, out_of_retries(policy))
    if delay is None:
        delay = jittered_delay(policy, failures, chance)
    return Decision(due_after(policy, now, max(delay, floor)))


def may_follow(policy: Policy, failures: int) -> bool:
    """Whether a retry could follow the attempt that comes after so many failures."""
    has_retries = policy.retries == FOREVER or failures < policy.retries
    return policy.delivery != AT_MOST_ONCE and (has_retries or policy.policy is not None)


def out_of_retries(policy: Policy) -> str:
    return f"no retries are left (--retries {policy.retries})"


class Retry(NamedTuple):
    number: int
    delay: float
    elapsed: float  # since the first failure, were attempts to take no time


def timetable(policy: Policy, most: int) -> list[Retry]:
    """The first retries of a message that always fails, without jitter."""
    count = most if policy.retries == FOREVER else min(most, policy.retries)
    retries: list[Retry] = []
    elapsed = 0.0
    for number in range(1, 1 + (0 if policy.delivery == AT_MOST_ONCE else count)):
        delay = base_delay(policy, number)
        elapsed += delay
        if policy.ttl is not None and elapsed >= policy.ttl:
            break
        retries.append(Retry(number, delay, round(elapsed, 6)))
    return retries


def _by_name(policy: Policy, primary: Handler | None) -> dict[str, Handler]:
    named = {PRIMARY: primary} if primary else {}
    named |= {f"fallback-{n}": handler for n, handler in enumerate(policy.fallback, 1)}
    return named | policy.alternates()


def find_alternate(policy: Policy, primary: Handler | None, name: str) -> Handler | None:
    """What a policy service means by `name`: a declared handler or a URL, never a new command."""
    declared = _by_name(policy, primary)
    if name in declared:
        return declared[name]
    same = (handler for handler in declared.values() if handler.spec == name)
    return next(same, None) or _as_url(name)


def _as_url(name: str) -> Handler | None:
    try:
        return Handler(check_handler(name), "/") if is_url(name) else None
    except InvalidInput:
        return None


def link_name(policy: Policy, spec: str | None, alternate: str | None) -> str:
    """What a policy service is told that a handler is called."""
    declared = _by_name(policy, policy.handler)
    if alternate in declared:
        return str(alternate)
    return next((name for name in declared if declared[name].spec == spec), alternate or PRIMARY)


def handler_chain(
    policy: Policy, primary: Handler, failures: int, alternate: str | None
) -> list[Handler]:
    """The handler whose turn it is, then those that stand in for it while its breaker is open."""
    chain = [primary, *policy.fallback]
    if alternate and (chosen := find_alternate(policy, primary, alternate)):
        return chain[chain.index(chosen) :] if chosen in chain else [chosen]
    return chain[min(failures // policy.fallback_after, len(chain) - 1) :]
