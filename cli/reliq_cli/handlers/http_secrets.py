"""What a request takes from the environment, and how that is kept out of the history."""

import base64
import hmac
import os
import re
from collections.abc import Sequence

from reliq_store.model.masking import mask
from reliq_store.model.secrets import spellings
from reliq_store.policy.settings import VARIABLE_REFERENCE

_KEY_PREFIX = "whsec_"


class UnusableSecret(Exception):
    """Its text names the variable, and never repeats the value."""


def is_header_value(text: str) -> bool:
    return bool(re.fullmatch(r"[\t -~]+", text))


class Secrets:
    """The declared headers and the signing keys, as they are in the environment now."""

    def __init__(
        self,
        header_templates: Sequence[str],
        key_variable: str | None,
        also_hidden: Sequence[str] = (),
    ) -> None:
        self._values = list(also_hidden)
        self.headers = [self._expand(template) for template in header_templates]
        self._keys = self._read_keys(key_variable) if key_variable else []
        self._spellings = frozenset().union(*map(spellings, self._values))

    def _read(self, variable: str) -> str:
        value = os.environ.get(variable, "").strip()
        if not value:
            raise UnusableSecret(f"${variable} is empty; set it in the worker's environment")
        if not is_header_value(value):
            raise UnusableSecret(f"${variable} must be printable ASCII on one line")
        # A server may repeat just the token of `Bearer TOKEN`.
        self._values += [value, value.split()[-1]]
        return value

    def _expand(self, template: str) -> tuple[str, str]:
        name, _, value = template.partition(":")
        return name, re.sub(VARIABLE_REFERENCE, lambda found: self._read(found[1]), value.strip())

    def _read_keys(self, variable: str) -> list[bytes]:
        encoded = [word.removeprefix(_KEY_PREFIX) for word in self._read(variable).split()]
        self._values += encoded
        try:
            keys = [base64.b64decode(_padded(text), validate=True) for text in encoded]
        except ValueError:
            keys = []
        if not keys or not all(keys):
            raise UnusableSecret(
                f"${variable} is not a signing secret; it must be {_KEY_PREFIX} and then base64"
            )
        return keys

    def sign(self, uid: str, timestamp: str, body: bytes) -> str:
        """The Standard Webhooks signatures: one for each key, so that keys can be rotated."""
        content = f"{uid}.{timestamp}.".encode() + body
        digests = (hmac.digest(key, content, "sha256") for key in self._keys)
        return " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)

    def hide(self, data: bytes, limit: int) -> bytes:
        """At most `limit` bytes from the start of `data`, without the secrets or a part of one."""
        return mask(data[:limit], self._spellings, goes_on=len(data) > limit, in_urls=False)[0]


def _padded(text: str) -> str:
    return text + "=" * (-len(text) % 4)
