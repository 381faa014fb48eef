"""What a handler is asked to do."""

import json
from collections.abc import Sequence
from itertools import repeat

from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler
from reliq_store.queue.claim import Claim
from reliq_store.tuples import NamedTuple, many


class HttpOptions(NamedTuple):
    uid: str
    content_type: str | None = None
    header_templates: Sequence[str] = ()
    secret_variable: str | None = None
    proxy: str | None = None
    may_repeat: bool = True  # False under at-most-once
    method: str = "POST"


class Call(NamedTuple):
    handler: Handler
    message: MessageRow  # the one that the call is about
    body: bytes
    timeout: float | None
    result_limit: int
    output_limit: int = limits.OUTPUT_BYTES
    in_flight: int = 1
    python: str | None = None
    http: HttpOptions | None = None  # for a URL
    idle_timeout: float | None = None

    @classmethod
    def of(cls, claim: Claim) -> "Call":
        message, body, policy, handler = claim
        assert handler
        sizes = policy.result_limit(), policy.output_limit
        hosting = policy.in_flight, policy.python
        return cls(
            handler, message, body, policy.timeout, *sizes, *hosting, None, policy.idle_timeout
        )

    @classmethod
    def of_all(cls, claims: Sequence[Claim]) -> list["Call"]:
        """Of claims with one handler. Most share the first one's policy too."""
        first, policy = cls.of(claims[0]), claims[0].policy
        if len(claims) == 1:
            return [first]
        messages, bodies, policies, handlers = zip(*claims, strict=True)
        if policies.count(policy) < len(claims):
            return list(map(cls.of, claims))
        return many(cls, zip(handlers, messages, bodies, *map(repeat, first[3:])))  # noqa: B905


def http_options(
    message: MessageRow, policy: Policy, handler: Handler, own_handler: Handler | None
) -> HttpOptions:
    """`own_handler` is the one given by `worker --handler`."""
    headers = {name.lower(): value for name, value in message.header_values().items()}
    secrets = policy if handler in (own_handler, *_declared(message, policy)) else Policy()
    return HttpOptions(
        message.uid,
        headers.get("content-type"),
        secrets.http_header,
        secrets.sign_secret_env,
        policy.proxy,
    )


def _declared(message: MessageRow, policy: Policy) -> list[Handler | None]:
    """A queue's secrets go only to URLs that it names, not to a message's or an answer's."""
    options = json.loads(message.options or "{}")
    named = [policy.handler]
    named += [] if "policy" in options else [policy.policy]
    named += [] if "fallback" in options else policy.fallback
    named += [] if "alternate" in options else policy.alternates().values()
    return named
