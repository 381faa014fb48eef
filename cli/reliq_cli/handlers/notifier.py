"""The program that sends one notice, through Apprise. A failure's cause is its line on stderr."""

import json
import logging
import os
import re
import sys
from urllib.parse import unquote

from reliq_cli.handlers.shell import NOTIFY_URL
from reliq_store import lazy
from reliq_store.features.alerts.wording import Notice
from reliq_store.model.errors import InvalidInput
from reliq_store.model.secrets import HIDDEN, host_of
from reliq_store.policy import destinations

with lazy.imports():
    import apprise

# Apprise gives these services text as it is, and they show it as Markdown.
_SHOW_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Zulip")
# What calls a whole chat room, mentions a role, or begins an encoded word in a mail's subject.
_ACTIVE = r"(?i)(?<!\w)@(?=(?:everyone|here|channel|all|room)\b)|<(?=@)|=(?=\?)"
_MARKUP = r"[\\`*_\[\]<>|~#]"
_NO_WIDTH = "\u200b"
_SHORTEST_HIDDEN = 4


class _Causes(logging.Handler):
    """Apprise raises nothing. It logs a warning, and the exception only for debugging."""

    def __init__(self) -> None:
        super().__init__()
        self.warning = self.exception = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warning = self.warning or record.getMessage()
        if error := sys.exception():
            while cause := error.__cause__ or error.__context__:
                error = cause
            self.exception = getattr(error, "strerror", None) or str(error)


def send(destination: str, notice: Notice) -> str | None:
    """Returns why it failed, if it did."""
    name = destination.removeprefix(destinations.FROM_VARIABLE)
    url = destination if name == destination else os.environ.get(name, "").strip()
    if not url:
        return "it is not set for the process that sends"
    try:
        destinations.verify(url)
    except InvalidInput as error:
        return f"{error.cause}; {error.remedy}"
    service, text = destinations.service_for(url), apprise.NotifyFormat.TEXT
    title, body = (re.sub(_ACTIVE, rf"\g<0>{_NO_WIDTH}", part) for part in notice[:2])
    if str(service.service_name) in _SHOW_MARKDOWN and service.resolve_format(text) == text:
        title, body = (re.sub(_MARKUP, r"\\\g<0>", part) for part in (title, body))
    causes = _Causes()
    apprise.logger.addHandler(causes)
    apprise.logger.setLevel(logging.DEBUG)
    if apprise.Apprise(service).notify(body, title, notice.severity, text):
        return None
    return _without_secrets(causes.exception or causes.warning or "it was refused", url)


def _without_secrets(cause: str, url: str) -> str:
    parts = {form for part in re.split(r"[/?#&=:@,]", url) for form in (part, unquote(part))}
    for part in sorted(parts, key=len, reverse=True):
        if len(part) >= _SHORTEST_HIDDEN and part not in host_of(url):
            cause = re.sub(rf"(?i)(?<![a-z]){re.escape(part)}(?![a-z])", HIDDEN, cause)
    return " ".join(cause.split())


def main() -> None:
    destination = os.environ[NOTIFY_URL]
    if cause := send(destination, Notice(**json.load(sys.stdin.buffer))):
        sys.exit(f"{host_of(destination)}: {cause}")


if __name__ == "__main__":
    main()
