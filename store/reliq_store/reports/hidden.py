"""Copies of records for people to see, with `***` for their secrets."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from reliq_store.model.rows import MessageRow, StoredCommand
from reliq_store.model.secrets import HIDDEN, program_in, start_of
from reliq_store.model.text import to_json
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler
from reliq_store.policy.hiding import Hiding
from reliq_store.policy.settings import SETTINGS

if TYPE_CHECKING:
    from reliq_store.features.schedules.model import Definition

_WITH_SECRETS = (
    "http_header",
    "notify",
    *(name for name in SETTINGS if SETTINGS[name].names_handler),
)


class ProgramsOnly(Hiding):
    """For what is handed on. Any argument may be a secret that this process doesn't know of."""

    def words(self, argv: Sequence[str]) -> list[str]:
        return super().words([program_in(argv)]) + [HIDDEN] * (len(argv) > 1)

    def handler(self, spec: str) -> str:
        return start_of(super().handler(spec))


def policy(whole: Policy, hiding: Hiding) -> Policy:
    def shown(option: str, value: Any) -> Any:
        if isinstance(value, Handler):
            return value._replace(spec=hiding.setting(option, value.spec))
        if isinstance(value, tuple):
            return tuple(shown(option, item) for item in value)
        return value and hiding.setting(option, value)

    return whole._replace(**{name: shown(name, getattr(whole, name)) for name in _WITH_SECRETS})


def message(whole: MessageRow, hiding: Hiding) -> MessageRow:
    if not (whole.command or whole.headers):
        return whole
    copy = whole.copy()
    copy.command = _command(whole.stored_command(), hiding)
    copy.headers = to_json({k: hiding.variable(k, v) for k, v in whole.header_values().items()})
    return copy


def schedule(whole: "Definition", hiding: Hiding) -> "Definition":
    options = json.loads(whole.options)
    if "notify" in options:
        options["notify"] = [hiding.setting("notify", url) for url in options["notify"]]
    for name in (name for name in options if name in SETTINGS and SETTINGS[name].names_handler):
        for handler in options[name] if SETTINGS[name].repeatable else [options[name]]:
            handler[0] = hiding.setting(name, handler[0])
    return whole._replace(
        command=_command(whole.stored_command(), hiding),
        options=to_json(options),
        ping=whole.ping and start_of(whole.ping),
        ping_start=whole.ping_start and start_of(whole.ping_start),
        ping_fail=whole.ping_fail and start_of(whole.ping_fail),
    )


def _command(whole: StoredCommand | None, hiding: Hiding) -> str | None:
    if whole is None:
        return None
    if whole.env.keys() - {"PATH"}:
        hiding = type(hiding)(whole.env)
    return whole._replace(argv=hiding.words(whole.argv)).to_json()
