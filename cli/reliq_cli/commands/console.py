"""`console`."""

import os
import re
from importlib.util import find_spec

from reliq_cli.arguments.declarations import Call, command, option, switch
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output import streams
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import check_filled
from reliq_store.model.text import quoted

with lazy.imports():
    import secrets

    from reliq_cli.console import server

_TOKEN = "RELIQ_CONSOLE_TOKEN"
_SHORTEST_SAFE_TOKEN = 16
_INSTALL = "run pipx inject reliq-cli jinja2 starlette uvicorn, or pip install them beside reliq"


def _parse_address(text: str) -> tuple[str, int]:
    found = re.fullmatch(
        r"(?:\[([0-9a-fA-F:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*)):(\d{1,5})", text
    )
    if not found or not text.isascii() or int(found[3]) > 65535:
        raise InvalidInput(
            f"{quoted(text)} is not a host and a port", remedy="write 127.0.0.1:8080 or [::1]:8080"
        )
    return found[1] or found[2], int(found[3])


def require_extra(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InvalidInput("this needs the extra console", remedy=_INSTALL)


class ConsoleCall(Call):
    listen = option(
        "--listen",
        "HOST:PORT",
        "Where to serve. Default: 127.0.0.1, and a free port.",
        _parse_address,
    )
    read_only = switch("--read-only", "Refuse every action.")


@command("console", examples=["reliq console", "reliq console --listen 127.0.0.1:8080 --read-only"])
def console(call: ConsoleCall) -> None:
    """Serve the store to a browser, and print the URL.

    It shows what needs a person, the messages and the jobs. It can replay, cancel, undo, move,
    pause, resume, run a schedule now, approve and reject. It is no worker, and runs no command.

    Whoever has the token in the URL can do all of that. The token is new at each start, unless
    RELIQ_CONSOLE_TOKEN fixes it. It needs the extra console.
    """
    require_extra("jinja2", "starlette", "uvicorn")
    token = check_filled(os.environ.get(_TOKEN, secrets.token_urlsafe(24)), _TOKEN)
    open_store(call).close()  # A store that can't be used is an error now, and not on each page.
    with server.listen(*(call.listen or ("127.0.0.1", 0))) as listener:
        if len(token) < _SHORTEST_SAFE_TOKEN:
            streams.say(f"{_TOKEN} is short enough to guess; use {_SHORTEST_SAFE_TOKEN} characters")
        if not server.is_loopback(listener):
            streams.say("other hosts can reach this, and it is not encrypted; ssh -L is safer")
        name = call.listen[0] if call.listen else "127.0.0.1"
        server.serve(listener, name, token, call.db, command_prefix(call), read_only=call.read_only)
