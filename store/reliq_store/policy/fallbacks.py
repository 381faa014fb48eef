"""Which handler a message goes to."""

from reliq_store.model.errors import InvalidInput
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler, check_handler, is_url

PRIMARY = "primary"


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
