"""The values of `--notify`: an Apprise URL, or `env:NAME` for a variable that holds one.

Almost any part of such a URL can be its secret, so no error repeats one.
"""

import re
from functools import lru_cache
from importlib import util

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.secrets import host_of

with lazy.imports():
    import apprise

FROM_VARIABLE = "env:"
INSTALL = "run pipx inject reliq-cli apprise, or pip install apprise in reliq's environment"
_FORMS = "write one such as mailto://ops@example.com or json://HOST/PATH, or env:NAME"


def check_form(value: object) -> str:
    """It needs no Apprise, so an export can be imported on any host."""
    form = r"env:[A-Za-z_][A-Za-z0-9_]*|[A-Za-z0-9]+://.*"
    if not (isinstance(value, str) and value.isprintable() and re.fullmatch(form, value)):
        raise InvalidInput("it is not a URL", remedy=_FORMS)
    return value


def can_send() -> bool:
    return util.find_spec("apprise") is not None


def verify(destination: str) -> None:
    if not can_send():
        raise InvalidInput("notices need the extra notify", remedy=INSTALL)
    if not destination.startswith(FROM_VARIABLE):
        service_for(destination)


@lru_cache(maxsize=64)
def service_for(url: str) -> "apprise.NotifyBase":
    asset = apprise.AppriseAsset()
    asset.app_id = asset.app_desc = "reliq"  # the sender's name, in mail and chats
    if (service := apprise.Apprise.instantiate(url, asset)) is None:
        cause = f"Apprise knows no service for {host_of(url)}, or a part of the URL is wrong"
        raise InvalidInput(cause, remedy=_FORMS)
    return service
