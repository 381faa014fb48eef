"""What the handler host is sent for each message."""

from typing import Any

from reliq_store.dispatch.claim import Claim
from reliq_store.policy.effective import Policy

_HTTP_TIMEOUT = 30.0
_HTTP_BACKSTOP = 1.0  # A request keeps its own deadline; killing the host is for when it can't.


def time_allowed(claim: Claim) -> float | None:
    if claim.handler and claim.handler.is_url:
        return (claim.policy.timeout or _HTTP_TIMEOUT) + _HTTP_BACKSTOP
    return claim.policy.timeout


def python_request(claim: Claim) -> tuple[Any, ...]:
    message, uid = claim.message, claim.message.uid
    fields = (
        message.id,
        uid,
        message.queue,
        claim.body,
        message.header_values(),
        message.attempts,
        message.token and message.receipt,
        message.ack_id or uid,
        message.tx_id and f"tx-{message.tx_id}",
    )
    return fields, claim.policy.result_limit()


def http_request(claim: Claim, content_type: str | None, is_declared: bool) -> tuple[Any, ...]:
    message, body, policy, handler = claim
    assert handler
    headers = {name.lower(): value for name, value in message.header_values().items()}
    secrets = policy if is_declared else Policy()
    options = {
        # Each policy request has its own id, as a service may drop repeats.
        "uid": f"{message.uid}-{message.attempts}" if content_type else message.uid,
        "content_type": content_type or headers.get("content-type"),
        "header_templates": secrets.http_header,
        "secret_variable": secrets.sign_secret_env,
        "timeout": policy.timeout or _HTTP_TIMEOUT,
        "result_limit": policy.result_limit(),
    }
    return handler.spec, body, options
