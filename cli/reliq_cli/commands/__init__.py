"""The commands. Each verb or family has a module named for it."""

from collections.abc import Sequence
from importlib import import_module

from reliq_cli.arguments.declarations import Command

# The exit codes that a command may return. Errors get theirs in `main`.
NOTHING_THERE = 3
CONFLICT = 4

_CHAPTERS = {
    "Send and run": ("retry", "run", "map", "schedule", "enqueue", "worker", "service"),
    "Inside a script": ("step", "sleep", "await", "ask"),
    "Locks and approvals": ("lock", "approve", "reject"),
    "Receive": ("receive", "ack", "nack", "extend"),
    "Inspect and repair": ("inspect", "output", "list", "replay", "move", "cancel", "wait"),
    "Policies": ("queue", "defaults", "apply", "config"),
    "Transactions": ("begin", "commit", "rollback", "atomic", "tx", "session"),
    "One-time tasks": ("once", "task"),
    "Operations": ("status", "console", "report", "history", "log", "doctor", "notify", "query"),
    "Upkeep": ("prune", "backup", "export", "import", "migrate"),
}
# Python has taken these names.
_MODULES = {"list": "list_", "import": "import_", "await": "await_"}


def under(verb: str) -> Sequence[Command]:
    """The verb's command, or its family's. Only that module is imported."""
    if not any(verb in verbs for verbs in _CHAPTERS.values()):
        return ()
    members = vars(import_module(f"{__name__}.{_MODULES.get(verb, verb)}"))
    # A family that spans several modules gives its order in `COMMANDS`.
    return members.get("COMMANDS") or [m for m in members.values() if isinstance(m, Command)]


def chapters() -> dict[str, list[Command]]:
    return {
        heading: [command for verb in verbs for command in under(verb)]
        for heading, verbs in _CHAPTERS.items()
    }
