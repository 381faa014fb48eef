"""What the long-lived child is sent for each message."""

from typing import Any

from reliq_store.dispatch.claim import Claim
from reliq_store.policy.effective import Policy

_HTTP_TIMEOUT = 30.0
_HTTP_BACKSTOP = 1.0  # A request keeps its own deadline; killing the child is for when it can't.


def time_allowed(claim: Claim) -> float | None:
    if claim.handler and claim.handler.is_url:
        return (claim.policy.timeout or _HTTP_TIMEOUT) + _HTTP_BACKSTOP
    return claim.policy.timeout


def python_request(claim: Claim) -> tuple[Any, ...]:
    record, uid = claim.record, claim.record.uid
    fields = (
        record.id,
        uid,
        record.queue,
        claim.body,
        record.header_values(),
        record.attempts,
        record.token and record.receipt,
        record.ack_id or uid,
        record.tx_id and f"tx-{record.tx_id}",
    )
    return fields, claim.policy.result_limit()


def http_request(claim: Claim, content_type: str | None, is_declared: bool) -> tuple[Any, ...]:
    record, body, policy, handler = claim
    assert handler
    headers = {name.lower(): value for name, value in record.header_values().items()}
    secrets = policy if is_declared else Policy()
    options = {
        # A question is not the message, so a service that drops repeats must not drop the next.
        "uid": f"{record.uid}-{record.attempts}" if content_type else record.uid,
        "content_type": content_type or headers.get("content-type"),
        "header_templates": secrets.http_header,
        "secret_variable": secrets.sign_secret_env,
        "timeout": policy.timeout or _HTTP_TIMEOUT,
        "result_limit": policy.result_limit(),
    }
    return handler.spec, body, options
