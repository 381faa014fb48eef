"""Whether handlers and stored commands could start here, judged without starting any."""

import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec

from reliq_store.model import limits
from reliq_store.model.findings import OK, WARNING, Finding, as_argument
from reliq_store.model.programs import why_command_fails, why_program_fails
from reliq_store.model.rows import CALLER_ROUTE, StoredCommand, this_host
from reliq_store.model.text import plural, quoted
from reliq_store.policy.effective import find_conflict
from reliq_store.policy.handlers import Handler
from reliq_store.storage.unit_of_work import Snapshot

_SHELL_WORDS = re.compile(
    r"[.:]|alias|case|cd|command|eval|exec|exit|export|for|if|read|readonly|set|shift|source|trap"
    r"|ulimit|umask|unset|until|wait|while"
)


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    names = [queue.name for queue in view.all_queues()]
    troubles = [trouble for name in names for trouble in _of_queue(view, name, reliq)]
    troubles += _of_stored_commands(view, reliq)
    for summary, remedy in troubles:
        yield Finding(WARNING, "handlers", summary, remedy)
    if not troubles:
        yield Finding(OK, "handlers", "nothing keeps one from starting here")


def _of_queue(view: Snapshot, name: str, reliq: str) -> Iterator[tuple[str, str]]:
    policy, queue = view.queue_policy(name), f"queue {quoted(name)}"
    reset = f"{reliq} queue set {as_argument(name)}"
    if policy.unknown:
        yield (
            f"{queue} has {' and '.join(policy.unknown)}, unknown here",
            "upgrade reliq and its time zone data on this host",
        )
    for handler in [*policy.handlers(), *([policy.policy] if policy.policy else [])]:
        if why := _why_handler_fails(handler, policy.python):
            remedy = f"put that right, or name it again from its folder with {reset}"
            yield f"{queue}: {quoted(handler.spec)} can't start: {why}", remedy
    if conflict := find_conflict(policy, policy.handlers()):
        yield f"{queue}: {conflict}", f"change one of them with {reset}"
    for variable in policy.secret_variables():
        if not os.environ.get(variable):
            yield f"{queue} needs {variable}, which is not set here", "set it for every worker"


def _why_handler_fails(handler: Handler, python: str | None) -> str | None:
    if handler.is_url:
        return None
    if not os.path.isdir(handler.folder):
        return f"its folder {handler.folder} is missing"
    search_path = os.environ.get("PATH", os.defpath)
    if handler.is_python and python:
        return why_program_fails(python, handler.folder, search_path)
    if handler.is_python:
        # Only the top of the name is looked up, as going deeper would run its code.
        top = handler.spec.split(":")[1].partition(".")[0]
        found = top in sys.modules or PathFinder.find_spec(top, [handler.folder]) or find_spec(top)
        return None if found else f"there is no module {top}"
    first_word = re.match(r"\s*([\w./+@:-]+)(\s+(?![\s(])|[;|&]|\s*$)", handler.command)
    if first_word is None or _SHELL_WORDS.fullmatch(first_word[1]):
        return None  # Only a shell could say what it runs.
    return why_program_fails(first_word[1], handler.folder, search_path)


def _of_stored_commands(view: Snapshot, reliq: str) -> Iterator[tuple[str, str]]:
    rows = view.sql.rows(
        f"""SELECT id, command FROM reliq_messages WHERE command IS NOT NULL
            AND finished_at IS NULL AND route <> '{CALLER_ROUTE}'
            ORDER BY id LIMIT {limits.BATCH}"""
    )
    stuck: dict[str, list[int]] = {}
    for message_id, stored in rows:
        command = StoredCommand.from_json(stored)
        is_elsewhere = view.sql.spans_hosts and command.host not in (None, this_host())
        if not is_elsewhere and (why := why_command_fails(command)):
            stuck.setdefault(why, []).append(message_id)
    for why, ids in stuck.items():
        remedy = f"put that right, or cancel them; see {reliq} inspect {ids[0]}"
        yield f"{plural(len(ids), 'stored command')} can't start: {why}", remedy
